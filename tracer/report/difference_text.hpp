#pragma once

#include <string>

#include "tracer/diagnose/difference.hpp"

namespace tuner::tracer {

/// "consumer, steady: softmax".
std::string title_of(const Gap& gap);

/// The gaps that matter most. The table's last rows make it add up.
std::string describe(const Difference& difference, const std::string& first_name,
                     const std::string& second_name);

}  // namespace tuner::tracer
