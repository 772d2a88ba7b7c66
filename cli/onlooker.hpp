#pragma once

#include "cli/console.hpp"
#include "harness/campaign/campaign_bench.hpp"
#include "harness/campaign/summary.hpp"

namespace tuner::cli {

/// Prints a campaign's progress.
inline harness::Onlooker onlooker_for(Console console) {
  return {[=](const harness::Iteration& iteration) { console.say(progress_line(iteration)); },
          [=](const std::string& text) { console.say(text); }};
}

}  // namespace tuner::cli
