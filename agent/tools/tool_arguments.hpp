#pragma once

#include "agent/interface/candidate.hpp"
#include "agent/interface/tool.hpp"

namespace tuner::agent {

/// The union of all tools' arguments.
struct ToolArguments {
  std::string old_text;
  std::string new_text;
  std::string hypothesis;
  std::optional<double> predicted_gain_percent;
  std::map<std::string, std::vector<std::int64_t>> knobs;  ///< One or more values for each.
  std::string header;
  std::optional<int> from_line;
  std::optional<int> to_line;
  std::string kernel;
  std::optional<std::uint32_t> from_offset;
  std::optional<std::uint32_t> to_offset;
  std::optional<int> iteration;
  std::optional<int> other_iteration;
  bool reference = false;
  bool whole_file = false;
  std::string shape;
  std::string role;
  std::string phase;
  std::optional<std::uint32_t> block;
  std::optional<double> from_microseconds;
  std::optional<double> to_microseconds;
  std::optional<std::uint32_t> delay_cycles;
};

/// Throws ToolError with a message that tells the model how to fix its call.
ToolArguments parse_arguments(const ToolDescription& tool, const std::string& text);

}  // namespace tuner::agent
