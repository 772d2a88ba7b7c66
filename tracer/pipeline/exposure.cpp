#include "tracer/pipeline/exposure.hpp"

#include <algorithm>

namespace tuner::tracer {

Exposure::Exposure(const std::vector<CycleRange>& lives, const std::vector<CycleRange>& covers) {
  struct Change {
    Cycle time;
    int warps;
    int covers;
  };
  std::vector<Change> changes;
  for (const CycleRange life : lives) {
    changes.insert(changes.end(), {{life.start, 1, 0}, {life.end, -1, 0}});
  }
  for (const CycleRange cover : covers) {
    changes.insert(changes.end(), {{cover.start, 0, 1}, {cover.end, 0, -1}});
  }
  std::ranges::sort(changes, {}, &Change::time);
  int warps = 0;
  int covering = 0;
  for (const Change change : changes) {
    warps += change.warps;
    covering += change.covers;
    const double each = warps > 0 ? 1.0 / warps : 0;
    breakpoints_.push_back({change.time, up_to(change.time), {each, covering > 0 ? 0 : each}});
  }
}

Exposure::Share Exposure::of(CycleRange range) const {
  const Share before = up_to(range.start);
  const Share after = up_to(range.end);
  return {after.all - before.all, after.exposed - before.exposed};
}

Exposure::Share Exposure::up_to(Cycle time) const {
  const auto next = std::ranges::upper_bound(breakpoints_, time, {}, &Breakpoint::time);
  if (next == breakpoints_.begin()) return {};
  const Breakpoint& corner = *std::prev(next);
  const auto since = static_cast<double>(time - corner.time);
  return {corner.sum.all + since * corner.slope.all,
          corner.sum.exposed + since * corner.slope.exposed};
}

}  // namespace tuner::tracer
