// What a study may claim, and what it may not.
#pragma once

#include "harness/study/results.hpp"

namespace tuner::harness {

/// Of two arms, the one that is ahead more often on the area comes first.
struct Contrast {
  const ArmResult* first = nullptr;
  const ArmResult* second = nullptr;
  RankTest area;        ///< This alone decides, since every run has one.
  RankTest iterations;  ///< To the main target.
  bool told_apart = false;
};

struct Conclusion {
  bool plumbing_only = false;
  std::map<std::string, std::set<std::string>> reference_plans;  ///< By shape.
  double needed_p_value = 0;  ///< 5%, shared among the contrasts.
  std::vector<Contrast> contrasts;
  std::vector<std::string> verdict;  ///< Sentences.
  std::vector<std::string> caveats;

  bool has_one_reference() const;
};

/// It points into `results`.
Conclusion conclude(const StudyResults& results);

}  // namespace tuner::harness
