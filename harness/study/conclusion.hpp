// Derives the claims that a study's results support, and their caveats.
#pragma once

#include "harness/study/results.hpp"

namespace tuner::harness {

/// Compares two arms. `first` is the arm whose runs more often have the larger area.
struct Contrast {
  const ArmResult* first = nullptr;
  const ArmResult* second = nullptr;
  RankTest area;        ///< Only this test decides, since every run has an area.
  RankTest iterations;  ///< Compares the iterations needed to reach the main target.
  bool told_apart = false;
};

struct Conclusion {
  bool plumbing_only = false;
  std::map<std::string, std::set<std::string>> reference_plans;  ///< By shape.
  double needed_p_value = 0;  ///< 5% divided by the number of contrasts (Bonferroni).
  std::vector<Contrast> contrasts;
  std::vector<std::string> verdict;  ///< Sentences.
  std::vector<std::string> caveats;

  bool has_one_reference() const;
};

/// The conclusion holds pointers into `results`.
Conclusion conclude(const StudyResults& results);

}  // namespace tuner::harness
