#include "agent/workshop.hpp"

#include <fmt/core.h>

#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr std::size_t largest_source_bytes = std::size_t{1} << 20;
constexpr int deepest_arguments = 8;

std::string text_argument(const Json& arguments, const std::string& name) {
  if (!arguments.contains(name) || !arguments[name].is_string()) {
    throw InputError(fmt::format("the argument {} must be given, as a string", name));
  }
  return arguments[name];
}

KnobValues knob_argument(const Json& arguments) {
  KnobValues changes;
  const Json knobs = arguments.value("knobs", Json());
  if (!knobs.is_null() && !knobs.is_object()) throw InputError("knobs must be an object");
  for (const auto& [name, value] : knobs.items()) {
    if (!value.is_number_integer()) {
      throw InputError(fmt::format("{} must be a whole number", name));
    }
    changes[name] = value;
  }
  return changes;
}

}  // namespace

Workshop::Workshop(const Briefing& briefing, Bench& bench)
    : knobs_(briefing.knobs),
      bench_(bench),
      working_(briefing.seed),
      best_(briefing.seed),
      best_feedback_(briefing.seed_feedback) {}

std::vector<ToolDescription> Workshop::tools() {
  const std::string no_parameters = R"({"type": "object", "properties": {}})";
  return {
      {"read_source", "Show the working copy of the kernel and its knob values.", no_parameters},
      {"edit_source", "Replace text in the working copy. `old` must occur exactly once.",
       R"({"type": "object", "required": ["old", "new"],
           "properties": {"old": {"type": "string"}, "new": {"type": "string"}}})"},
      {"submit", "Build, judge, time and trace the working copy. This uses one iteration.",
       R"({"type": "object", "required": ["hypothesis"], "properties": {
           "hypothesis": {"type": "string", "description": "What changed, and why it should help."},
           "knobs": {"type": "object", "additionalProperties": {"type": "integer"},
                     "description": "Knobs to change first. The others keep their values."}}})"},
      {"revert", "Set the working copy and its knobs back to the best so far.", no_parameters},
  };
}

std::string Workshop::use(const ToolCall& call) {
  try {
    if (call.name == "read_source") {
      return fmt::format("knobs: {}\n\n{}", describe(working_.knobs), working_.source);
    }
    if (call.name == "revert") {
      working_ = best_;
      return fmt::format("back at iteration {}, with {}", best_feedback_.iteration,
                         describe(working_.knobs));
    }
    if (call.name == "edit_source") {
      const Json arguments = parse_json(call.arguments, deepest_arguments);
      return edit(text_argument(arguments, "old"), text_argument(arguments, "new"));
    }
    if (call.name == "submit") {
      const Json arguments = parse_json(call.arguments, deepest_arguments);
      const std::string hypothesis = text_argument(arguments, "hypothesis");
      return submit(hypothesis, knob_argument(arguments));
    }
  } catch (const Json::parse_error& error) {
    return fmt::format("error: the arguments are not JSON: {}", clip(error.what(), 300));
  } catch (const InputError& error) {
    return fmt::format("error: {}", error.what());
  }
  std::vector<std::string> names;
  for (const ToolDescription& tool : tools()) names.push_back(tool.name);
  return fmt::format("error: there is no tool {}; {}", clip(call.name, 80),
                     suggest(call.name, names));
}

std::string Workshop::edit(const std::string& old_text, const std::string& new_text) {
  std::string& source = working_.source;
  if (old_text.empty()) return "error: `old` is empty";
  const std::size_t at = source.find(old_text);
  if (at == std::string::npos) return "error: `old` does not occur; copy it from read_source";
  if (source.find(old_text, at + 1) != std::string::npos) {
    return "error: `old` occurs more than once; include more of the lines around it";
  }
  if (source.size() - old_text.size() + new_text.size() > largest_source_bytes) {
    return "error: the source would exceed 1 MiB";
  }
  source.replace(at, old_text.size(), new_text);
  return "edited";
}

std::string Workshop::submit(const std::string& hypothesis, const KnobValues& changes) {
  if (bench_.iterations_left() == 0) return "error: no iterations are left";
  KnobValues knobs = working_.knobs;
  for (const auto& [name, value] : changes) {
    if (const auto problem = set_knob(knobs, knobs_, name, value)) return "error: " + *problem;
  }
  working_.knobs = knobs;
  const Feedback feedback = bench_.submit({{working_, hypothesis}}).front();
  if (feedback.score > best_feedback_.score) {
    best_ = working_;
    best_feedback_ = feedback;
  }
  return fmt::format("{}\nThe best so far is iteration {}, at {:.3f}x. Iterations left: {}.",
                     feedback.report, best_feedback_.iteration, best_feedback_.score.value_or(0),
                     bench_.iterations_left());
}

}  // namespace tuner::agent
