#pragma once

#include "tracer/diagnose/chip_use.hpp"

namespace tuner::tracer {

std::string describe(const Chip& chip);

/// Prints a row for each GPC.
std::string describe(const ChipUse& use);

}  // namespace tuner::tracer
