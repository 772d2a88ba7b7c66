#pragma once

#include <string>

#include "tracer/diagnose/difference.hpp"

namespace tuner::tracer {

/// "consumer, steady: softmax".
std::string title_of(const Gap& gap);

/// Tabulates the largest gaps. A remainder row makes the table add up to the difference.
std::string describe(const Difference& difference, const std::string& first_name,
                     const std::string& second_name);

}  // namespace tuner::tracer
