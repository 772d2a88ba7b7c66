#include "tracer/report/timeline_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "platform/text.hpp"

namespace tuner::tracer {
namespace {

constexpr Cycle columns = 80;
constexpr std::size_t most_timeline_rows = 6;
constexpr std::size_t iterations_shown = 3;

/// In the order of `PhaseKind`.
constexpr std::string_view letters = "d.bwckILSMmx";
static_assert(letters.size() == names(PhaseKind{}).size());

/// Each column gets the letter that fills the most of it.
class Row {
 public:
  explicit Row(CycleRange window) : window_(window) {}

  void add(CycleRange range, char letter) {
    const Cycle width = window_.end - window_.start;
    for (Cycle column = 0;
         column < columns && range.end > window_.start && range.start < window_.end; ++column) {
      const Cycle shared = std::min(range.end, window_.start + width / columns * (column + 1)) -
                           std::max(range.start, window_.start + width / columns * column);
      if (shared > 0) cycles_.at(static_cast<std::size_t>(column))[letter] += shared;
    }
  }

  std::string text() const {
    std::string row;
    for (std::map<char, Cycle> column : cycles_) {
      Cycle empty = (window_.end - window_.start) / columns;
      for (const auto& [letter, cycles] : column) empty -= cycles;
      column[' '] = empty;
      row += std::ranges::max_element(column, {}, [](const auto& entry) {
               return entry.second;
             })->first;
    }
    return row;
  }

 private:
  CycleRange window_;
  std::array<std::map<char, Cycle>, columns> cycles_;
};

CycleRange middle_iterations(std::span<const Track> block, const RoleTimes* pacing) {
  const auto track = std::ranges::find(block, pacing, &Track::role);
  if (track == block.end()) return life_of(block);
  const std::optional<Loop> loop = find_main_loop(*pacing);
  std::vector<Cycle> starts;
  for (std::size_t step = 0; step < track->steps(); ++step) {
    const PhaseTimes* phase = track->phase(step);
    if (phase != nullptr && begins_iteration(*phase, loop)) starts.push_back(track->edges[step]);
  }
  if (starts.size() <= iterations_shown) return life_of(block);
  // Take the shortest window near the middle, since a longer one may span the end of a tile.
  CycleRange best = life_of(block);
  const std::size_t middle = (starts.size() - iterations_shown) / 2;
  for (std::size_t first = middle;
       first <= middle + iterations_shown && first + iterations_shown < starts.size(); ++first) {
    const CycleRange window{starts[first], starts[first + iterations_shown]};
    if (window.end - window.start < best.end - best.start) best = window;
  }
  return best;
}

Cycle cycle_at(const SmTracks& sm, double microseconds) {
  return std::llround((1000 * microseconds - static_cast<double>(sm.origin_ns)) * sm.cycles_per_ns);
}

std::string draw(const SmTracks& sm, std::span<const Track> block, CycleRange window,
                 const Filter& filter) {
  window.end = window.start + (window.end - window.start + columns - 1) / columns * columns;
  std::string text =
      fmt::format("\nTimeline of block {} on SM {}, from {:.2f} us; {} cycles a letter\n",
                  block.front().warp->block, sm.sm, sm.nanoseconds(window.start) / 1000,
                  (window.end - window.start) / columns);
  std::set<std::pair<Role, std::uint32_t>> groups;
  std::string rows;
  for (const Track& track : block) {
    const Role role = track.warp->role;
    if (groups.size() == most_timeline_rows || role != filter.role.value_or(role)) continue;
    Row row(window);
    for (std::size_t step = 0; step < track.steps(); ++step) {
      const PhaseTimes* phase = track.phase(step);
      row.add(track.range(step),
              phase == nullptr ? '?' : letters[static_cast<std::size_t>(phase->kind)]);
    }
    const std::string cells = row.text();
    if (trim(cells).empty() || !groups.emplace(role, track.warp->warp / schedulers_in_sm).second) {
      continue;
    }
    text += fmt::format("  {:<8} {:>2} |{}|\n", name_of(role), track.warp->warp, cells);
    rows += cells;
  }
  if (const std::vector<CycleRange> busy = tensor_busy_ranges(sm, 0); !busy.empty()) {
    Row row(window);
    for (const CycleRange range : busy) row.add(range, '#');
    text += fmt::format("  tensor core |{}|\n", row.text());
  }
  text += ' ';
  for (std::size_t kind = 0; kind < letters.size(); ++kind) {
    if (rows.find(letters[kind]) == std::string::npos) continue;
    text += fmt::format(" {} {},", letters[kind], plain_name(static_cast<PhaseKind>(kind)));
  }
  text.back() = '\n';
  return text;
}

}  // namespace

std::string draw_timeline(const Explanation& explanation, const Filter& filter) {
  const Trace& trace = *explanation.trace;
  for (const std::uint32_t number : kept_sms(trace)) {
    const SmTracks sm = tracks_on(trace, number);
    for (const std::span<const Track> block : sm.blocks()) {
      if (filter.block && *filter.block != block.front().warp->block) continue;
      CycleRange window =
          filter.picks_steps() ? life_of(block) : middle_iterations(block, explanation.pacing);
      if (filter.from_microseconds) {
        window.start = std::max(window.start, cycle_at(sm, *filter.from_microseconds));
      }
      if (filter.to_microseconds) {
        window.end = std::min(window.end, cycle_at(sm, *filter.to_microseconds));
      }
      if (window.start < window.end) return draw(sm, block, window, filter);
    }
  }
  return "";
}

}  // namespace tuner::tracer
