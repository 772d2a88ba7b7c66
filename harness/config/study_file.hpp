#pragma once

#include "harness/config/setup.hpp"

namespace tuner::harness {

struct Arm {
  std::string name;
  TracerChoice tracer;
};

/// A study as its file describes it. Everything except the arm is the same for every run.
struct StudyFile {
  std::string name;
  std::string task_file;  ///< In the form of `Setup::task_file`.
  AgentSettings agent;
  bool scripted = false;  ///< A script stands in for the model.
  std::vector<Arm> arms;
  int repeats = 0;
  Budget budget;
  std::vector<double> targets;  ///< Speed-ups over the reference, in ascending order.
  double main_target = 0;

  int iterations() const { return budget.iterations.value_or(0); }
};

/// Finds the file and reads it. Options set in `agent` override the file. Throws InputError.
StudyFile load_study(const std::string& name, AgentChoice agent);

}  // namespace tuner::harness
