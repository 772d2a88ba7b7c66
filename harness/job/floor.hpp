// The time that no kernel can beat on a GPU. Every limit errs on the kernel's side.
#pragma once

#include <optional>
#include <string>

#include "harness/job/job.hpp"

namespace tuner::harness {

struct Demand {
  double operations = 0;
  double bytes = 0;  ///< That must be read or written.
};

double floor_microseconds(const Gpu& gpu, const Demand& demand);

/// Says so, if any of the samples lies below the floor.
std::optional<std::string> find_impossible_time(const Samples& samples, const Gpu& gpu,
                                                const Demand& demand);

}  // namespace tuner::harness
