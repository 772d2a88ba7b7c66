#include "tracer/baselines/name_changes.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <span>
#include <utility>

#include "platform/text.hpp"
#include "tracer/nvidia/analysis/annotations.hpp"
#include "tracer/nvidia/analysis/sites.hpp"

namespace tuner::tracer::nvidia::ptx {
namespace {

constexpr std::size_t longest_chain = 64;

/// A file's number, a line and a column.
using Place = std::array<std::uint32_t, 3>;

/// Parses up to three leading numbers. Missing numbers are 0.
Place parse_place(std::string_view text) {
  Place place{};
  for (std::uint32_t& number : place) {
    text = trim(text);
    const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  }
  return place;
}

std::map<std::uint32_t, std::string> read_file_names(const KernelText& kernel) {
  std::map<std::uint32_t, std::string> names;
  for (const std::string* part : {&kernel.before, &kernel.after}) {
    for (const std::string_view line : split_lines(*part)) {
      const std::vector<std::string_view> pieces = split(line, "\"");
      const std::vector<std::string_view> start = split(pieces.front(), ".file");
      if (pieces.size() > 1 && start.size() > 1) names[parse_place(start[1])[0]] = pieces[1];
    }
  }
  return names;
}

struct Instructions {
  std::vector<std::size_t> statements;
  std::vector<InlineChain> lines;
};

/// `inlined_at` refers to an earlier `.loc`, whose inline chain supplies the outer frames.
Instructions read_lines(const KernelText& kernel) {
  std::map<std::uint32_t, std::string> files = read_file_names(kernel);
  std::map<Place, InlineChain> chains;
  InlineChain chain;
  Instructions instructions;
  for (std::size_t at = 0; at < kernel.body.size(); ++at) {
    const Statement& statement = kernel.body[at];
    if (statement.is(".loc")) {
      const std::vector<std::string_view> parts = split(statement.operands, "inlined_at");
      const Place place = parse_place(parts.front());
      chain = parts.size() > 1 ? chains[parse_place(parts.back())] : InlineChain();
      if (chain.size() < longest_chain) chain.insert(chain.begin(), {files[place[0]], place[1]});
      chains[place] = chain;
    } else if (statement.takes_time()) {
      instructions.statements.push_back(at);
      instructions.lines.push_back(chain);
    }
  }
  return instructions;
}

}  // namespace

// As in machine code, a new name starts where it labels most of the next `window` instructions.
std::vector<std::size_t> find_name_changes(const KernelText& kernel, const SourceFiles& given) {
  constexpr std::size_t window = 2 * shortest_phase_instructions;
  const auto [statements, lines] = read_lines(kernel);
  const std::vector<std::string> names = label_lines(lines, find_sources(lines, given));
  std::vector<std::size_t> changes;
  std::string_view current;
  for (std::size_t at = 0; at + window <= names.size(); ++at) {
    const auto same = std::ranges::count(std::span(names).subspan(at, window), names[at]);
    if (names[at] == current || std::cmp_less_equal(same, window / 2)) continue;
    changes.push_back(statements[at]);
    current = names[at];
  }
  return changes;
}

}  // namespace tuner::tracer::nvidia::ptx
