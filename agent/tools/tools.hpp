// A working copy of the kernel, and the tools with which a model changes, measures and submits it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "agent/interface/environment.hpp"
#include "agent/interface/lineages.hpp"
#include "agent/interface/tool.hpp"

namespace tuner::agent {

struct WorkingCopy {
  Candidate candidate;
  int parent = 0;  ///< The last correct iteration that the copy derives from. Tools default to it.
  int head = 0;    ///< The best iteration of its lineage.
  std::optional<int> lineage;
};

void to_json(nlohmann::json& json, const WorkingCopy& value);
void from_json(const nlohmann::json& json, WorkingCopy& value);

WorkingCopy check_out(const Environment& environment, const Lineage& lineage);

struct OptionalTools {
  bool traces = false;
  bool sweep = true;
  bool experiment = false;
};

std::vector<ToolDescription> describe_tools(const OptionalTools& offered);

/// `submit`, `sweep` and `experiment` return a proposal at first. Once the campaign has judged it,
/// the same call with the same `key` returns the result.
using ToolOutcome = std::variant<ToolResult, Proposal>;

/// An invalid call changes nothing, and its result is "error: " followed by the reason.
ToolOutcome use_tool(const ToolCall& call, const std::string& key, WorkingCopy& copy,
                     Environment& environment);

}  // namespace tuner::agent
