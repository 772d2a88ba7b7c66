#pragma once

#include <array>
#include <cstdint>

namespace tuner::tracer {

/// Why time is lost. docs/reference/reports.md explains each.
enum class Cause : std::uint8_t {
  few_stages,
  late_release,
  first_load,
  slow_producer,
  data_wait,
  barrier,
  last_wait,
  softmax,
  mma_gaps,
  memory,
  math,
  prologue,
  epilogue,
  tail_wave,
  imbalance,
  small_grid,
  block_gaps,
  scattered_access,
  uneven_chip,
  cluster_size,
  dependency_wait,
};

/// Scripts rely on these names, so "product_gaps" stands for `mma_gaps`.
constexpr auto names(Cause /*tag*/) {
  return std::array{"few_stages",     "late_release",     "first_load",  "slow_producer",
                    "data_wait",      "barrier",          "last_wait",   "softmax",
                    "product_gaps",   "memory",           "math",        "prologue",
                    "epilogue",       "tail_wave",        "imbalance",   "small_grid",
                    "block_gaps",     "scattered_access", "uneven_chip", "cluster_size",
                    "dependency_wait"};
}

}  // namespace tuner::tracer
