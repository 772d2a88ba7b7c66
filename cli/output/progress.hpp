#pragma once

#include "cli/output/console.hpp"
#include "harness/campaign/campaign.hpp"
#include "harness/report/summary.hpp"

namespace tuner::cli {

/// Prints a campaign's progress.
inline harness::ProgressListener print_progress(Console console) {
  return {[=](const harness::Iteration& iteration) { console.say(progress_line(iteration)); },
          [=](const std::string& text) { console.say(text); }};
}

}  // namespace tuner::cli
