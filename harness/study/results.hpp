// A study's runs by arm, and the statistics over them.
#pragma once

#include "harness/study/manifest.hpp"
#include "harness/study/run_result.hpp"

namespace tuner::harness {

struct ArmResult {
  Arm arm;
  std::vector<RunResult> runs;

  int arrivals(double target) const;
  std::vector<Bounds> costs_to(double target, Measure measure) const;
  std::vector<Bounds> areas(int iterations) const;

  /// Of the best so far, as far as all its runs have come.
  std::vector<double> median_curve(int iterations) const;
};

struct StudyResults {
  StudyManifest manifest;
  std::vector<ArmResult> arms;

  std::vector<const RunResult*> runs() const;
  bool has_ended() const;
  std::string agent() const;

  /// That of any run with a figure: they all agree on the GPU's kind and the toolkit.
  std::optional<Header> header() const;
};

/// It also reads a study that is being run.
StudyResults load_results(const Path& folder);

}  // namespace tuner::harness
