// The maps of this machine's chips: measured by a worker, and cached for each card.
#pragma once

#include <tuner/v1/chip.hpp>

#include "harness/gpus/local_gpus.hpp"
#include "tracer/chip/chip.hpp"

namespace tuner::harness {

/// Measures the chip and replaces its cached map. Throws Unavailable.
tracer::Chip measure_chip(const LocalGpu& gpu);

std::optional<tracer::Chip> cached_chip(const Gpu& gpu);

/// Returns the cached map, or measures one. Failure gives nullopt, since the map is optional.
std::optional<tracer::Chip> find_chip(const LocalGpu& gpu);

ChipMap map_for_kernels(const tracer::Chip& chip);

}  // namespace tuner::harness
