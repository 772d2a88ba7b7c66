// What a tracer tells an agent of one shape. Every tracer gets the same budget of text.
#pragma once

#include "harness/job/job.hpp"

namespace tuner::harness {

/// The reference's traces and profiles are taken from `seed`. Returns "" if there are none at all.
std::string describe_insight(const Answer& answer, const Answer& seed, const std::string& shape,
                             const TracerChoice& tracer);

}  // namespace tuner::harness
