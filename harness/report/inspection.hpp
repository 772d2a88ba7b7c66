// What an agent can ask about a build or a trace. Each throws ToolError if it asks for what is not
// there.
#pragma once

#include "agent/interface/environment.hpp"
#include "harness/build/candidate.hpp"

namespace tuner::harness {

std::string describe_build(const Built& built);

std::string disassemble(const Built& built, const agent::CodeQuery& query);

/// The reference is traced once in a campaign, so its traces come from `seed`.
std::string query_trace(const Answer& answer, const Answer& seed, const agent::TraceQuery& query);

/// With the reference's trace in `other`, if `with_reference`.
std::string compare_traces(const Answer& answer, const Answer& other, bool with_reference,
                           const std::string& shape);

}  // namespace tuner::harness
