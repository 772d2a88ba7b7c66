#pragma once

#include "tracer/diagnose/chip_use.hpp"

namespace tuner::tracer {

std::string describe(const Chip& chip);

/// A row for each group.
std::string describe(const ChipUse& use);

}  // namespace tuner::tracer
