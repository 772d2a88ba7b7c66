#include "harness/yaml/split_numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// Consecutive list items that are separated by a comma with no space.
struct Run {
  int line = 0;
  std::vector<std::string> parts;
};

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_zero_padded(const std::string& text) {
  return text.size() > 1 && text.front() == '0' && is_digits(text);
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

std::vector<Run> runs_of(const YamlNode& list) {
  std::vector<Run> runs;
  for (const YamlNode& item : list.children) {
    if (runs.empty() || !item.follows_digit_and_comma) runs.push_back({item.line, {}});
    runs.back().parts.push_back(item.text);
  }
  return runs;
}

bool may_mark_thousands(const Run& run, bool is_whole_list) {
  // A leading zero (`1,024`, `0,05`) shows a split number, unless all parts are padded alike.
  const auto is_as_wide = [&](const std::string& part) {
    return part.size() == run.parts[0].size();
  };
  if (std::any_of(run.parts.begin() + 1, run.parts.end(), is_zero_padded)) {
    return !is_zero_padded(run.parts[0]) || !std::ranges::all_of(run.parts, is_as_wide);
  }
  constexpr std::size_t most_groups = 5;
  const std::string_view first = without_sign(run.parts.front());
  const auto is_group = [](const std::string& part) { return part.size() == 3 && is_digits(part); };
  if (run.parts.size() < 2 || run.parts.size() > most_groups || first.size() > 3 ||
      !is_digits(first) || first.starts_with('0') ||
      !std::all_of(run.parts.begin() + 1, run.parts.end(), is_group)) {
    return false;
  }
  std::uint64_t joined = std::stoull(std::string(first));
  bool rises_in_steps = true;  // As in `[32, 64,128]`, where only a space is missing.
  for (std::size_t index = 1; index < run.parts.size(); ++index) {
    const std::uint64_t before = joined % 1000;
    const std::uint64_t group = std::stoull(run.parts[index]);
    rises_in_steps = rises_in_steps && before < group && group <= 4 * before;
    joined = joined * 1000 + group;
  }
  // `[16,384]` and `[65,536]` are far more often one power of two than two numbers.
  return std::has_single_bit(joined) || (!is_whole_list && !rises_in_steps);
}

[[noreturn]] void fail_on(const Path& file, const Run& run) {
  const std::string written = clip(fmt::format("{}", fmt::join(run.parts, ",")), 60);
  fail_at(file, run.line,
          fmt::format("the comma in {} separates values. Write one number with no comma, as in "
                      "1024 or 0.5, and several with a space after each comma",
                      written));
}

}  // namespace

void reject_split_items(const Path& file, const YamlNode& list) {
  const std::vector<Run> runs = runs_of(list);
  for (const Run& run : runs) {
    if (may_mark_thousands(run, runs.size() == 1)) fail_on(file, run);
  }
}

void reject_split_entry(const Path& file, const YamlNode& before, const YamlNode& entry) {
  if (entry.follows_digit_and_comma && entry.kind == YamlNode::Kind::nothing) {
    fail_on(file, {entry.line, {before.text, entry.key}});
  }
}

void reject_decimal_commas(const Path& file, const YamlNode& list) {
  for (const Run& run : runs_of(list)) {
    if (run.parts.size() == 2 && std::ranges::all_of(run.parts, is_digits)) fail_on(file, run);
  }
}

}  // namespace tuner::harness
