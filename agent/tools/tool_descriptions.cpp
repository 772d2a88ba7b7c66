#include "agent/tools/tools.hpp"

namespace tuner::agent {

std::vector<ToolDescription> describe_tools(const OptionalTools& offered) {
  std::vector<ToolDescription> tools{
      {"read_source",
       "Show the working copy of the kernel and its knob values, or one of tuner's headers.",
       R"({"type": "object", "properties": {"header": {"type": "string", "description": "Such as tuner/v1/hopper.cuh."},
           "from_line": {"type": "integer"}, "to_line": {"type": "integer"}}})"},
      {"edit_source", "Replace text in the working copy. `old` must occur exactly once.",
       R"({"type": "object", "required": ["old", "new"],
           "properties": {"old": {"type": "string"}, "new": {"type": "string"},
           "whole_file": {"type": "boolean", "description": "Replace all of it. Leave `old` empty."}}})"},
      {"build",
       "Compile the working copy: errors, registers, spills and warnings. It uses no iteration.",
       R"({"type": "object", "properties": {
           "knobs": {"type": "object", "additionalProperties": {"type": "integer"},
                     "description": "Knobs to change first. The others keep their values."}}})"},
      {"view_sass",
       "Show up to 400 instructions of the compiled working copy, at the offsets that reports use.",
       R"({"type": "object", "properties": {"kernel": {"type": "string"},
           "from": {"type": "string", "description": "An offset, such as 0x09b0."}, "to": {"type": "string"}}})"},
      {"sweep",
       "Check and time the working copy at every combination of these values, up to 32, and set "
       "its knobs to the best. It uses GPU time but no iteration, and only what you then submit "
       "can win. You change the structure; let this set the constants.",
       R"({"type": "object", "required": ["knobs"], "properties": {
           "knobs": {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "integer"}},
                     "description": "A name in capitals that the source uses is a knob too."}}})"},
      {"submit",
       "Build, judge and time the working copy, and report on it. This uses one iteration.",
       R"({"type": "object", "required": ["hypothesis", "predicted_gain_percent"], "properties": {
           "hypothesis": {"type": "string", "description": "What changed, and why it should help."},
           "predicted_gain_percent": {"type": "number", "description": "Over the kernel that you started from."},
           "knobs": {"type": "object", "additionalProperties": {"type": "integer"},
                     "description": "Knobs to change first. The others keep their values."}}})"},
      {"revert",
       "Set the working copy and its knobs back to your best so far, or to any iteration.",
       R"({"type": "object", "properties": {"iteration": {"type": "integer"}}})"},
  };
  if (!offered.sweep) std::erase_if(tools, [](const auto& tool) { return tool.name == "sweep"; });
  if (!offered.traces) return tools;
  tools.push_back({"query_trace",
                   "Show what a report leaves out: a phase's instructions and source lines, every "
                   "phase of a role, the steps of a block or a time range, or another shape. With "
                   "none of these, it repeats the report. It uses no iteration.",
                   R"({"type": "object", "properties": {
           "iteration": {"type": "integer", "description": "The default is your latest correct one."},
           "reference": {"type": "boolean", "description": "The reference's trace instead."},
           "shape": {"type": "string", "description": "As the report names it. The default is the weakest."},
           "role": {"type": "string"}, "phase": {"type": "string", "description": "A name or an offset."},
           "block": {"type": "integer"}, "from_us": {"type": "number"}, "to_us": {"type": "number"}}})"});
  tools.push_back({"compare",
                   "Set two traces side by side, and rank the phases that differ. Give "
                   "other_iteration to see where a change gained and lost; without it, the other "
                   "trace is the reference's. It uses no iteration.",
                   R"({"type": "object", "properties": {"iteration": {"type": "integer"},
           "other_iteration": {"type": "integer"}, "shape": {"type": "string"}}})"});
  if (!offered.experiment) return tools;
  tools.push_back(
      {"experiment",
       "Time an iteration's binary, on the first shape, with one phase, or a range of its source "
       "lines, removed or "
       "delayed. Removing shows the most that work there could gain. A delay that costs nothing "
       "shows that the code is hidden. It uses GPU time but no iteration, and is not scored.",
       R"({"type": "object", "properties": {
           "iteration": {"type": "integer", "description": "The default is your latest correct one."},
           "phase": {"type": "string", "description": "Its whole name, or its offset. Give this or from_line."},
           "from_line": {"type": "integer", "description": "In that iteration's source."},
           "to_line": {"type": "integer", "description": "The default is from_line."},
           "delay_cycles": {"type": "integer", "description": "Up to 3000, for each pass of each warp. Without it, the code is removed."}}})"});
  return tools;
}

}  // namespace tuner::agent
