// The stall and pipeline report, for people and for models.
#pragma once

#include <string>

#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

constexpr std::size_t default_report_characters = 8000;

/// The kernel's name, and its label if it has one.
std::string title_of(const Trace& trace);

/// Shrinks the report's tables until it fits in `most_characters`. The trust line is never dropped.
std::string describe(const Explanation& explanation,
                     std::size_t most_characters = default_report_characters);

/// How far the trace can be trusted.
std::string describe_trust(const Trace& trace);

}  // namespace tuner::tracer
