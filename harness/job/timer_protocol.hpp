// libtuner-timer.so runs inside a command task's program, and reports by appending one line of JSON
// to a file for each region between the profiler's start and stop calls.
#pragma once

#include <string>
#include <vector>

#include "platform/json.hpp"

namespace tuner::harness::timer_protocol {

constexpr const char* file_variable = "TUNER_TIMER_FILE";
constexpr const char* kernels_variable = "TUNER_TIMER_KERNELS";  ///< The path of tensors.fatbin.
constexpr const char* l2_variable = "TUNER_TIMER_L2";

constexpr const char* timer_name = "CUPTI, from the first start to the last end on any stream";

struct Region {
  double microseconds = 0;
  double megahertz = 0;
  std::vector<std::string> kernels;
  std::size_t kernels_outside = 0;  ///< Kernels launched between the previous region and this one.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Region, microseconds, megahertz, kernels, kernels_outside)

}  // namespace tuner::harness::timer_protocol
