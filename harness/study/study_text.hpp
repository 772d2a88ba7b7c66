// A study in words and tables, the same for the terminal and the page.
#pragma once

#include "harness/study/results.hpp"

namespace tuner::harness {

struct StudySection {
  std::string title;
  std::string text;
};

/// What was run, by whom, and on what.
std::string describe_origin(const StudyResults& results);

/// The verdict comes first.
std::vector<StudySection> study_sections(const StudyResults& results);

std::string study_text(const StudyResults& results);

/// Each run, and what it waits for.
std::string study_status(const StudyResults& results);

}  // namespace tuner::harness
