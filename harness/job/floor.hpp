// A lower bound on any kernel's time on a GPU. Every hardware limit errs in the kernel's favour.
#pragma once

#include <optional>
#include <string>

#include "harness/job/job.hpp"

namespace tuner::harness {

struct Demand {
  double operations = 0;
  double bytes = 0;               ///< Bytes that must be read or written.
  bool has_8_bit_inputs = false;  ///< Tensor cores multiply those at twice the 16-bit rate.
};

double floor_microseconds(const Gpu& gpu, const Demand& demand);

/// Returns a message if any sample is below the floor.
std::optional<std::string> find_impossible_time(const Samples& samples, const Gpu& gpu,
                                                const Demand& demand);

}  // namespace tuner::harness
