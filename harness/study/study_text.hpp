// Formats a study as text and tables, for both the terminal and the HTML page.
#pragma once

#include "harness/study/results.hpp"

namespace tuner::harness {

struct StudySection {
  std::string title;
  std::string text;
};

/// Names the study, its task, its agent and its GPU.
std::string describe_origin(const StudyResults& results);

/// The verdict comes first.
std::vector<StudySection> study_sections(const StudyResults& results);

std::string study_text(const StudyResults& results);

/// Lists each run and what it is waiting for.
std::string study_status(const StudyResults& results);

}  // namespace tuner::harness
