// The maps of this machine's chips: measured by a worker, and cached for each card.
#pragma once

#include <tuner/v1/chip.hpp>

#include "harness/gpus/local_gpus.hpp"
#include "tracer/chip/chip.hpp"

namespace tuner::harness {

/// Anew, in place of what was cached. Throws Unavailable.
tracer::Chip measure_chip(const LocalGpu& gpu);

/// From the cache, or else measured. Nothing if that fails, since all work can go on without.
std::optional<tracer::Chip> find_chip(const LocalGpu& gpu);

ChipMap map_for_kernels(const tracer::Chip& chip);

}  // namespace tuner::harness
