#include "tracer/model/source_map.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tuner::tracer {

std::string describe_source(const SourceMap& map, const std::vector<CodeRange>& code,
                            std::uint32_t instruction_bytes) {
  constexpr std::uint32_t widest_gap_lines = 8;
  std::map<std::size_t, std::size_t> counts;
  for (const CodeRange range : code) {
    for (std::size_t at = range.from_offset / instruction_bytes;
         at < std::min<std::size_t>(range.end_offset / instruction_bytes, map.places.size());
         ++at) {
      if (map.places[at] != SourceMap::nowhere) ++counts[static_cast<std::size_t>(map.places[at])];
    }
  }
  if (counts.empty()) return {};
  const auto adjoin = [&](auto earlier) {
    const SourceText& one = map.lines[earlier->first];
    const SourceText& next = map.lines[std::next(earlier)->first];
    return one.file == next.file && next.line - one.line <= widest_gap_lines;
  };
  auto first = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  auto last = first;
  while (first != counts.begin() && adjoin(std::prev(first))) --first;
  while (std::next(last) != counts.end() && adjoin(last)) ++last;
  const SourceText& start = map.lines[first->first];
  return first == last
             ? fmt::format("{}:{}", start.file, start.line)
             : fmt::format("{}:{}-{}", start.file, start.line, map.lines[last->first].line);
}

}  // namespace tuner::tracer
