// A working copy of the kernel, and the tools with which a model changes, measures and submits it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "agent/bench.hpp"
#include "agent/lineages.hpp"
#include "agent/prompts.hpp"
#include "agent/tool.hpp"

namespace tuner::agent {

struct WorkingCopy {
  Candidate candidate;
  int parent = 0;  ///< The last iteration on its way here that was correct; the tools' default.
  int head = 0;    ///< The best of its lineage.
  std::optional<int> lineage;
};

void to_json(nlohmann::json& json, const WorkingCopy& value);
void from_json(const nlohmann::json& json, WorkingCopy& value);

WorkingCopy check_out(const Bench& bench, const Lineage& lineage);

std::vector<ToolDescription> describe_tools(bool with_traces, bool with_sweep = true);

/// A call that is wrong in any way changes nothing, and gets "error: " and the reason. `key` names
/// the call: if it is broken off and made again, nothing is judged twice.
ToolResult use_tool(const ToolCall& call, const std::string& key, WorkingCopy& copy, Bench& bench);

/// If the copy's head has failed a second check since, the next best takes its place. Returns what
/// to tell the model then.
std::optional<std::string> replace_refuted_head(const Prompts& prompts, const Bench& bench,
                                                WorkingCopy& copy);

std::string system_prompt(const Prompts& prompts, const Briefing& briefing);

/// All that a model needs to begin: the task, the working copy and its report, and what was tried.
std::string opening_prompt(const Prompts& prompts, const Bench& bench, const WorkingCopy& copy);

}  // namespace tuner::agent
