#include "agent/tools/tool_arguments.hpp"

#include <fmt/core.h>

#include <charconv>
#include <limits>

#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr int deepest_arguments = 8;
constexpr double largest_number = std::numeric_limits<int>::max();

Json parse_object(const std::string& text) {
  try {
    const Json parsed = trim(text).empty() ? Json() : parse_json(text, deepest_arguments);
    Json given = Json::object();
    if (!parsed.is_object()) return given;
    for (const auto& [name, value] : parsed.items()) {
      if (!value.is_null()) given[name] = value;
    }
    return given;
  } catch (const Json::exception& error) {
    throw ToolError(fmt::format("the arguments are not JSON: {}", clip(error.what(), 300)));
  }
}

bool has_type(const Json& value, const std::string& type) {
  if (type == "integer") return value.is_number_integer() && value >= 0 && value <= largest_number;
  if (type == "number") {
    return value.is_number() && value >= -largest_number && value <= largest_number;
  }
  return value.type_name() == type;
}

void check(Json& given, const Json& schema) {
  const Json& properties = schema["properties"];
  // The schema declares offsets as strings, since models write them in hex. Integers also work.
  for (const char* name : {"from", "to"}) {
    if (given.contains(name) && given[name].is_number_integer()) given[name] = dump(given[name]);
  }
  const auto fail = [&](const std::string& name) {
    const std::string type = properties[name]["type"];
    throw ToolError(fmt::format("the argument {} must be given as {}", name,
                                type == "integer" ? "a whole number from 0" : "a JSON " + type));
  };
  for (const std::string name : schema.value("required", Json::array())) {
    // The schema requires a prediction, but a submission without one is still judged.
    if (!given.contains(name) && name != "predicted_gain_percent") fail(name);
  }
  std::vector<std::string> names;
  for (const auto& [name, property] : properties.items()) {
    if (given.contains(name) && !has_type(given[name], property["type"])) fail(name);
    names.push_back(name);
  }
  for (const auto& [name, value] : given.items()) {
    if (!properties.contains(name)) {
      throw ToolError(
          fmt::format("there is no argument {}; {}", clip(name, 60), suggest(name, names)));
    }
  }
}

std::optional<std::uint32_t> parse_offset(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const bool is_hex = text->starts_with("0x");
  const char* end = text->data() + text->size();
  std::uint32_t offset = 0;
  const auto parsed =
      std::from_chars(text->data() + (is_hex ? 2 : 0), end, offset, is_hex ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    throw ToolError("write an offset like 0x09b0");
  }
  return offset;
}

std::vector<std::int64_t> parse_values(const std::string& name, const Json& given) {
  std::vector<std::int64_t> values;
  for (const Json& value : given.is_array() ? given : Json::array({given})) {
    if (!value.is_number_integer()) {
      throw ToolError(fmt::format("{} must be a whole number", clip(name, 60)));
    }
    if (std::ranges::count(values, value.get<std::int64_t>()) == 0) values.push_back(value);
    if (values.size() > 1000) {
      throw ToolError(fmt::format("{} has too many values", clip(name, 60)));
    }
  }
  if (values.empty()) throw ToolError(fmt::format("{} has no value", clip(name, 60)));
  return values;
}

}  // namespace

ToolArguments parse_arguments(const ToolDescription& tool, const std::string& text) {
  Json given = parse_object(text);
  check(given, parse_json(tool.parameters_schema));
  const auto take = [&](const char* name, auto& value) {
    if (given.contains(name)) value = given[name].get<std::remove_reference_t<decltype(value)>>();
  };
  ToolArguments arguments;
  take("old", arguments.old_text);
  take("new", arguments.new_text);
  take("whole_file", arguments.whole_file);
  take("hypothesis", arguments.hypothesis);
  take("predicted_gain_percent", arguments.predicted_gain_percent);
  take("header", arguments.header);
  take("from_line", arguments.from_line);
  take("to_line", arguments.to_line);
  take("kernel", arguments.kernel);
  take("iteration", arguments.iteration);
  take("other_iteration", arguments.other_iteration);
  take("reference", arguments.reference);
  take("shape", arguments.shape);
  take("role", arguments.role);
  take("phase", arguments.phase);
  take("block", arguments.block);
  take("from_us", arguments.from_microseconds);
  take("to_us", arguments.to_microseconds);
  take("delay_cycles", arguments.delay_cycles);
  arguments.from_offset = parse_offset(given["from"].get<std::optional<std::string>>());
  arguments.to_offset = parse_offset(given["to"].get<std::optional<std::string>>());
  for (const auto& [name, values] : given["knobs"].items()) {
    arguments.knobs[name] = parse_values(name, values);
  }
  return arguments;
}

}  // namespace tuner::agent
