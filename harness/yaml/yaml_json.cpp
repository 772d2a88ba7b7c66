#include "harness/yaml/yaml_json.hpp"

#include <fmt/core.h>

#include <charconv>
#include <regex>

#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Kind = YamlNode::Kind;

/// std::regex recurses once for each character, and no number is longer than this.
constexpr std::size_t longest_number = 100;

template <class Number>
Json parse(std::string_view digits, auto... base) {
  Number number{};
  const auto result = std::from_chars(digits.begin(), digits.end(), number, base...);
  return result.ec == std::errc() ? Json(number) : Json();
}

/// Gives a plain scalar its type. Returns null for a number that JSON cannot hold.
Json resolve(const std::string& text) {
  if (text.size() > longest_number) return text;
  const auto is = [&](const char* pattern) { return std::regex_match(text, std::regex(pattern)); };
  std::string digits = text.substr(text.starts_with('+') ? 1 : 0);
  std::erase(digits, '_');
  if (is("true|True|TRUE")) return true;
  if (is("false|False|FALSE")) return false;
  if (is("0x[0-9a-fA-F]+")) return parse<std::uint64_t>(digits.substr(2), 16);
  if (is("0o[0-7]+")) return parse<std::uint64_t>(digits.substr(2), 8);
  if (is(R"([-+]?(\d+|\d{1,3}(_\d{3})+))")) {
    return text.starts_with('-') ? parse<std::int64_t>(digits) : parse<std::uint64_t>(digits);
  }
  if (is(R"([-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?)")) return parse<double>(digits);
  if (is(R"([-+]?\.(inf|Inf|INF|nan|NaN|NAN))")) return nullptr;
  return text;
}

/// Whether YAML 1.2 reads as text what YAML 1.1 reads as a boolean, or an author meant as a number.
bool is_unclear(const std::string& text) {
  static const std::regex pattern(R"(yes|no|on|off|[-+]?\d+(,\d+)+(\.\d+)?|[-+]?\d+(\.\d{3}){2,})",
                                  std::regex::icase);
  return text.size() <= longest_number && std::regex_match(text, pattern);
}

Json scalar_as_json(const Path& file, const YamlNode& node) {
  if (node.type == "str") return node.text;
  if (node.type == "null") return nullptr;
  const auto fail = [&](const std::string& problem) {
    fail_at(file, node.line, fmt::format("'{}' {}", clip(node.text, 60), problem));
  };
  if (is_unclear(node.text)) {
    fail("is unclear; write true, false or a number such as 32000 or 0.7, or put text in quotes");
  }
  Json value = resolve(node.text);
  if (value.is_null()) fail("is no number that JSON can hold; put it in quotes if it is text");
  if (node.type == "float" && value.is_number()) return value.get<double>();
  if (!node.type.empty() && !(node.type == "int" && value.is_number_integer()) &&
      !(node.type == "bool" && value.is_boolean())) {
    fail(fmt::format("cannot be read as its tag, {}, says", clip(node.type, 60)));
  }
  return value;
}

}  // namespace

Json yaml_as_json(const Path& file, const YamlNode& node) {
  if (node.kind == Kind::nothing) {
    // `{seed:1}` parses as a key with a null value, and a null silently removes a field.
    if (node.key.find(':') != std::string::npos) {
      fail_at(file, node.line,
              fmt::format("'{}' has no value; put a space after the colon", clip(node.key, 60)));
    }
    return nullptr;
  }
  if (node.kind == Kind::scalar) return scalar_as_json(file, node);
  Json json = node.kind == Kind::map ? Json::object() : Json::array();
  for (const YamlNode& child : node.children) {
    (json.is_object() ? json[child.key] : json.emplace_back()) = yaml_as_json(file, child);
  }
  return json;
}

}  // namespace tuner::harness
