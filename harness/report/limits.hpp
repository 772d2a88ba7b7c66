// A candidate's limits, and what the causes in its findings cost it.
#pragma once

#include "agent/interface/environment.hpp"
#include "harness/job/job.hpp"
#include "tracer/causes/limit.hpp"

namespace tuner::harness {

/// If the shape has several launches, returns the trace of the longest. It may be null.
const tracer::Trace* find_longest_trace(const Answer& answer, const std::string& shape,
                                        bool of_reference);

/// Returns the limit of the candidate's longest launch on this shape.
std::optional<tracer::Limit> find_limit(const Answer& answer, const std::string& shape);

/// Formats a line for each shape on which a campaign's best candidate has a limit.
std::string describe_limits(const Answer& best);

/// Averages the gains of the candidate's findings over the shapes. Each launch counts by its time.
std::optional<agent::CauseGains> mean_cause_gains(const Answer& answer);

}  // namespace tuner::harness
