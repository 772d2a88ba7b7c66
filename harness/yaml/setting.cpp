#include "harness/yaml/setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <regex>

#include "harness/yaml/split_numbers.hpp"
#include "harness/yaml/yaml_json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Kind = YamlNode::Kind;

/// Also accepts `+4096`, `4_096`, `4096.0` and `1e3`.
std::optional<double> parse_number(std::string_view written) {
  std::string text(trim(written));
  std::erase(text, '_');
  if (text.starts_with('+')) text.erase(0, 1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

/// "32.000" means 32 in some locales, and 32,000 in others.
bool has_point_before_thousands(std::string_view written) {
  static const std::regex pattern(R"([+-]?[1-9]\d{0,2}(\.\d{3}){1,5})");
  const std::string_view text = trim(written);
  return std::regex_match(text.begin(), text.end(), pattern);
}

}  // namespace

bool is_word(std::string_view text, std::string_view also_allowed) {
  const auto allowed = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' ||
           also_allowed.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !text.empty() && text.size() <= 100 && std::ranges::all_of(text, allowed);
}

const std::string& Setting::identifier() const {
  if (!is_word(key()) || std::isdigit(static_cast<unsigned char>(key().front())) != 0) {
    fail(fmt::format("'{}' is no name; use letters, digits and _, and a space after the colon",
                     clip(key(), 60)));
  }
  return key();
}

void Setting::fail(const std::string& problem) const { fail_at(*file_, node_->line, problem); }

void Setting::fail_expecting(const std::string& expected) const {
  const std::array found{std::string("empty"), fmt::format("'{}'", clip(node_->text, 60)),
                         std::string("a list"), std::string("a map")};
  fail(fmt::format("{} must be {}, but is {}", name_, expected,
                   found.at(static_cast<std::size_t>(node_->kind))));
}

std::vector<Setting> Setting::entries() const {
  if (node_->kind != Kind::map) fail_expecting("a map of `key: value` pairs");
  std::vector<Setting> entries;
  entries.reserve(node_->children.size());
  for (const YamlNode& child : node_->children) {
    entries.emplace_back(*file_, child, clip(child.key, 60));
  }
  return entries;
}

std::vector<Setting> Setting::items() const {
  if (node_->kind != Kind::list) fail_expecting("a list, such as [a, b]");
  std::vector<Setting> items;
  items.reserve(node_->children.size());
  for (const YamlNode& child : node_->children) {
    items.emplace_back(*file_, child, "an item of " + name_);
  }
  return items;
}

void Setting::allow_only(const std::vector<std::string>& keys) const {
  for (const Setting& entry : entries()) {
    if (std::ranges::count(keys, entry.key()) != 0) continue;
    const bool lacks_space = entry.key().find(':') != std::string::npos;
    entry.fail(
        fmt::format("unknown key '{}'; {}", entry.name_,
                    lacks_space ? "put a space after the colon" : suggest(entry.key(), keys)));
  }
}

std::optional<Setting> Setting::find(const std::string& key) const {
  for (const Setting& entry : entries()) {
    if (entry.key() == key && entry.node_->kind != Kind::nothing) return entry;
  }
  return std::nullopt;
}

Setting Setting::at(const std::string& key) const {
  for (const Setting& entry : entries()) {
    if (entry.key() == key) return entry;
  }
  fail(fmt::format("{} lacks the key '{}'; add it", name_, key));
}

std::string Setting::text() const {
  if (node_->kind != Kind::scalar || trim(node_->text).empty()) fail_expecting("text");
  return std::string(trim(node_->text));
}

void Setting::reject_point_before_thousands() const {
  if (!has_point_before_thousands(node_->text)) return;
  std::string digits(trim(node_->text));
  std::erase(digits, '.');
  fail(
      fmt::format("{} is {}, and its point may mark thousands or decimals; write {}, or else a "
                  "number that has not exactly three decimals",
                  name_, trim(node_->text), digits));
}

std::int64_t Setting::whole_number(std::int64_t least, std::int64_t most) const {
  reject_point_before_thousands();
  const auto number = parse_number(node_->text);
  if (!number || *number != std::floor(*number)) fail_expecting("a whole number, such as 128");
  if (*number < static_cast<double>(least) || *number > static_cast<double>(most)) {
    fail_expecting(fmt::format("between {} and {}", least, most));
  }
  return static_cast<std::int64_t>(*number);
}

std::int64_t Setting::whole_value() const {
  constexpr std::int64_t largest = std::int64_t{1} << 52;  // Exact in a double, and so in JSON.
  if (const auto is_true = truth()) return *is_true ? 1 : 0;
  return whole_number(-largest, largest);
}

double Setting::number() const {
  const auto parsed = parse_number(node_->text);
  if (!parsed) fail_expecting("a number, such as -0.5");
  return *parsed;
}

double Setting::number_from_zero() const {
  const auto number = parse_number(node_->text);
  if (!number || *number < 0) fail_expecting("a number from zero up");
  return *number;
}

double Setting::seconds() const {
  constexpr double week = 7 * 24 * 3600;
  reject_point_before_thousands();
  if (number_from_zero() > week) fail_expecting("seconds, up to a week");
  return number_from_zero();
}

std::string Setting::map_as_json() const {
  if (node_->kind != Kind::map) fail_expecting("a map");
  return dump(yaml_as_json(*file_, *node_));
}

double Setting::positive_number() const {
  const auto number = parse_number(node_->text);
  if (!number || *number <= 0) fail_expecting("a number above zero, such as 0.02");
  return *number;
}

double Setting::positive_amount() const {
  reject_point_before_thousands();
  return positive_number();
}

std::vector<Setting> Setting::decimal_items() const {
  std::vector<Setting> all = items();
  reject_decimal_commas(*file_, *node_);
  return all;
}

std::optional<bool> Setting::truth() const {
  const std::string word = lower_case(trim(node_->text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::string Setting::one_of(const std::vector<std::string>& choices) const {
  std::string word = lower_case(text());
  if (std::ranges::count(choices, word) == 0) {
    fail(fmt::format("{} cannot be '{}'; {}", name_, clip(text(), 60), suggest(word, choices)));
  }
  return word;
}

void Setting::require_version(int newest) const {
  const auto version = find("version");
  if (version && version->whole_number(1, 1000) > newest) {
    version->fail(fmt::format("this tuner reads versions up to {}; upgrade tuner", newest));
  }
}

Path find_config_file(const std::string& name, const Path& shipped, const Path& in_folder) {
  std::vector<Path> places{name, name + ".yaml"};
  if (!Path(name).has_parent_path()) {
    places.insert(places.end(), {shipped / name, shipped / (name + ".yaml")});
  }
  if (!in_folder.empty()) places.push_back(name / in_folder);
  std::error_code unreadable;
  for (const Path& place : places) {
    if (exists(place, unreadable) && !is_directory(place, unreadable)) return place;
  }
  std::vector<std::string> known;
  for (const auto& entry : std::filesystem::directory_iterator(shipped, unreadable)) {
    if (entry.path().extension() == ".yaml") known.push_back(entry.path().filename());
  }
  std::ranges::sort(known);
  throw InputError(
      fmt::format("{}: {}; {}", name,
                  is_directory(Path(name), unreadable) ? "is a folder, not a file" : "no such file",
                  suggest(Path(name).filename().string(), known)));
}

}  // namespace tuner::harness
