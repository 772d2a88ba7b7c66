#pragma once

#include "harness/config/setup.hpp"

namespace tuner::harness {

struct Arm {
  std::string name;
  TracerChoice tracer;
};

/// A study as its file describes it. All but the arms holds for every run.
struct StudyFile {
  std::string name;
  std::string task_file;  ///< As `Setup` holds it.
  AgentSettings agent;
  bool scripted = false;  ///< The model is a stand-in.
  std::vector<Arm> arms;
  int repeats = 0;
  Budget budget;
  std::vector<double> targets;  ///< Speed-ups over the reference, rising.
  double main_target = 0;

  int iterations() const { return budget.iterations.value_or(0); }
};

/// Finds the file and reads it. What `agent` sets takes the place of the file's choice. Throws
/// InputError.
StudyFile load_study(const std::string& name, AgentChoice agent);

}  // namespace tuner::harness
