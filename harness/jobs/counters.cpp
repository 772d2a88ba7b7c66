#include "harness/jobs/counters.hpp"

namespace tuner::harness {

std::vector<std::string> counters_command() {
  return {"ncu",   "--clock-control", "none", "--profile-from-start", "off", "--set", "full",
          "--csv", "--print-details", "all"};
}

std::string condense_counters(std::string_view printed) { return std::string(printed); }

}  // namespace tuner::harness
