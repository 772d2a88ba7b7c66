// These functions answer an agent's queries about a build or a trace. They throw ToolError if the
// query names something that does not exist.
#pragma once

#include "agent/interface/environment.hpp"
#include "harness/build/candidate.hpp"

namespace tuner::harness {

std::string describe_build(const Built& built);

std::string disassemble(const Built& built, const agent::CodeQuery& query);

/// The reference is traced once in a campaign, so its traces come from `seed`.
std::string query_trace(const Answer& answer, const Answer& seed, const agent::TraceQuery& query);

tracer::ExperimentRequest as_request(const agent::ExperimentQuery& query);

/// Refuses an experiment that the candidate's traces show to be futile, before it costs a job.
void require_code(const Answer& answer, const agent::ExperimentQuery& query);

/// `with_reference` selects the reference's trace in `other` instead of the candidate's.
std::string compare_traces(const Answer& answer, const Answer& other, bool with_reference,
                           const std::string& shape);

}  // namespace tuner::harness
