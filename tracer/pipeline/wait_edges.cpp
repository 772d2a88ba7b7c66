#include "tracer/pipeline/wait_edges.hpp"

#include <algorithm>
#include <cmath>

#include "tracer/pipeline/copy_waits.hpp"

namespace tuner::tracer {
namespace {

constexpr std::ptrdiff_t arrivals_searched = 64;  ///< To either side of a wait's end.
constexpr std::size_t steps_searched = 64;
constexpr Cycle wake_up_cycles = 20;
/// Other warps can slow down a wait that does not block. That is the likelier explanation for a
/// short wait whose TMA load was issued long before.
constexpr Cycle longest_slow_pass_cycles = 2 * longest_unblocked_wait_cycles;
constexpr Cycle long_landed_cycles = 3000;

struct Event {
  Cycle time;
  StepRef place;
  Barrier barrier;
};

/// The TMA loads that complete on one array of mbarriers, and the waits for them. Several loads are
/// in flight at once, so they are paired with waits by sequence number and not by time.
struct LoadPipeline {
  std::map<std::size_t, std::vector<Event>> loads;  ///< By track.
  std::map<std::size_t, std::vector<std::size_t>> waits;
  std::map<StepRef, std::size_t> load_numbers;  ///< The load that each wait is for.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> steps_by_track_and_number;
};

class WaitMatcher {
 public:
  WaitMatcher(const Trace& trace, std::span<const Track> block) : trace_(trace), block_(block) {
    for (std::size_t track = 0; track < block.size(); ++track) note_events(track);
    for (auto& [key, events] : arrivals_) std::ranges::sort(events, {}, &Event::time);
    std::erase_if(rings_, [](const auto& entry) { return entry.second.loads.empty(); });
    for (auto& [barrier, ring] : rings_) number_waits(barrier, ring);
  }

  WaitEdges match() && {
    for (const Event& wait : blocked_) {
      edges_.blocked.try_emplace(wait.place);
      if (!rings_.contains(wait.barrier)) match_with_nearest(wait);
    }
    for (const auto& [barrier, ring] : rings_) {
      const std::uint32_t buffers = count_buffers(ring);
      for (const auto& [wait, number] : ring.load_numbers) {
        if (has_blocked(wait)) match_with_load(ring, buffers, wait, number);
      }
    }
    return std::move(edges_);
  }

 private:
  /// A named barrier's id is often in a register, so only mbarriers are listed by id.
  static Barrier list_for(Barrier barrier) {
    if (barrier.kind != Barrier::Kind::memory) barrier.id.reset();
    return barrier;
  }

  CycleRange range(StepRef place) const { return block_[place.track].range(place.step); }
  const PhaseTimes* phase(StepRef place) const { return block_[place.track].phase(place.step); }
  bool has_blocked(StepRef wait) const {
    return range(wait).end - range(wait).start > longest_unblocked_wait_cycles;
  }

  void note_events(std::size_t track) {
    bool can_count = true;
    for (StepRef place{track, 0}; place.step < block_[track].steps(); ++place.step) {
      can_count = can_count && phase(place) != nullptr;
      if (phase(place) == nullptr) continue;
      const PhaseFacts& facts = phase(place)->facts;
      const auto [start, end] = range(place);
      for (const Arrival& arrival : facts.arrivals) {
        const Event event{start + std::llround(arrival.position * static_cast<double>(end - start)),
                          place, arrival.barrier};
        if (!arrival.with_copy) arrivals_[list_for(arrival.barrier)].push_back(event);
        if (arrival.with_copy && can_count) rings_[arrival.barrier].loads[track].push_back(event);
      }
      if (!facts.awaits || facts.awaits_cp_async()) continue;
      if (has_blocked(place)) blocked_.push_back({end, place, *facts.awaits});
      if (can_count) rings_[*facts.awaits].waits[track].push_back(place.step);
    }
  }

  /// Counts over all warps of the launch, since a kept warp may be truncated.
  double waits_for_each_load(const Barrier& barrier, const LoadPipeline& ring) const {
    double waits = 0;
    double loads = 0;
    for (const RoleTimes& role : trace_.roles) {
      for (const PhaseTimes& each : role.phases) {
        if (each.facts.awaits == barrier) waits += static_cast<double>(each.count);
        for (const Arrival& arrival : each.facts.arrivals) {
          if (arrival.with_copy && arrival.barrier == barrier) {
            loads += static_cast<double>(each.count);
          }
        }
      }
    }
    return waits / static_cast<double>(ring.waits.size()) /
           (loads / static_cast<double>(ring.loads.size()));
  }

  /// Either each warp waits for every load, or the warps of a scheduler wait for alternate loads.
  void number_waits(const Barrier& barrier, LoadPipeline& ring) const {
    if (ring.waits.empty()) return;
    // A prefetching loop passes its load sites a few more times than it issues loads.
    const auto is_one = [](double ratio) { return ratio > 0.8 && ratio < 1.05; };
    const double ratio = waits_for_each_load(barrier, ring);
    std::map<std::size_t, std::vector<StepRef>> teams;
    for (const auto& [track, steps] : ring.waits) {
      std::vector<StepRef>& team = teams[is_one(ratio) ? track : block_[track].scheduler()];
      for (const std::size_t step : steps) team.push_back({track, step});
    }
    if (!is_one(ratio * static_cast<double>(ring.waits.size()) /
                static_cast<double>(teams.size()))) {
      return;
    }
    for (auto& [key, team] : teams) {
      std::ranges::stable_sort(team, {}, [&](StepRef wait) { return range(wait).end; });
      for (std::size_t number = 0; number < team.size(); ++number) {
        ring.load_numbers[team[number]] = number;
        ring.steps_by_track_and_number[{team[number].track, number}] = team[number].step;
      }
    }
  }

  /// An arrival's time is only known to within its phase, so the match may seem to follow the wait.
  void match_with_nearest(const Event& wait) {
    // A remote mbarrier's address is never known. The cluster's blocks run in step, so this block's
    // remote arrivals stand in for those of the others.
    const bool is_listed = arrivals_.contains(list_for(wait.barrier));
    const auto list =
        arrivals_.find(is_listed ? list_for(wait.barrier) : Barrier{wait.barrier.kind, {}});
    if (list == arrivals_.end()) return;
    const std::vector<Event>& events = list->second;
    const auto middle = std::ranges::lower_bound(events, wait.time, {}, &Event::time);
    const auto distance = [&](const Event& event) {
      return std::abs(wait.time - wake_up_cycles - event.time);
    };
    const Cycle start = range(wait.place).start;
    const Event* nearest = nullptr;
    for (const Event& event :
         std::span(middle - std::min(arrivals_searched, middle - events.begin()),
                   middle + std::min(arrivals_searched, events.end() - middle))) {
      // An arrival inside a wait phase is at its very start or end, so its time is exact.
      const CycleRange window = is_wait(phase(event.place)->kind)
                                    ? CycleRange{event.time, event.time}
                                    : range(event.place);
      const bool fits = event.place.track != wait.place.track &&
                        event.barrier.may_be(wait.barrier) && window.start < wait.time &&
                        window.end > start;
      if (fits && (nearest == nullptr || distance(event) < distance(*nearest))) nearest = &event;
    }
    if (nearest == nullptr) return;
    edges_.blocked[wait.place] =
        WaitEdge{nearest->place, std::min(nearest->time, wait.time - 1), std::nullopt};
  }

  /// Returns the producer's last blocked wait for another warp since the previous load.
  std::optional<StepRef> wait_before(const std::vector<Event>& loads, std::size_t number) const {
    const std::size_t first = number == 0 ? 0 : loads[number - 1].place.step + 1;
    for (StepRef place = loads[number].place; place.step-- > first;) {
      const WaitEdge* edge = edges_.find(place);
      if (edges_.blocked.contains(place) && (edge == nullptr || !edge->supply) &&
          phase(place)->kind != PhaseKind::barrier_wait) {
        return place;
      }
    }
    return std::nullopt;
  }

  /// A producer fills every buffer before it first blocks directly ahead of a load.
  std::uint32_t count_buffers(const LoadPipeline& ring) const {
    const std::vector<Event>& loads = ring.loads.begin()->second;
    for (std::uint32_t number = 1; number < loads.size(); ++number) {
      const auto wait = wait_before(loads, number);
      if (wait && wait->step + 1 == loads[number].place.step) return number;
    }
    return 0;
  }

  /// Returns the step in which the buffer's readers finish. They are the first MMAs after `wait`.
  std::optional<std::size_t> end_of_use(StepRef wait) const {
    const Track& track = block_[wait.track];
    std::optional<std::uint32_t> later_groups;
    for (std::size_t step = wait.step; step < std::min(wait.step + steps_searched, track.steps());
         ++step) {
      if (track.phase(step) == nullptr) break;
      const PhaseFacts& facts = track.phase(step)->facts;
      if (later_groups) *later_groups += facts.groups_closed;
      if (!later_groups && facts.mma_flops > 0) {
        if (facts.mma_kind == MmaKind::warp ||
            (facts.groups_closed == 0 && track.phase(step)->kind != PhaseKind::tensor_issue)) {
          return step;
        }
        if (facts.groups_closed > 0) later_groups = 0;
      }
      if (later_groups && facts.groups_left && *facts.groups_left <= *later_groups) return step;
    }
    return std::nullopt;
  }

  Cycle held_cycles(const LoadPipeline& ring, std::size_t number, const WaitEdge& release) const {
    const std::size_t track = release.arrival.track;
    const auto wait = ring.steps_by_track_and_number.find({track, number});
    if (wait == ring.steps_by_track_and_number.end()) return 0;
    const auto used = end_of_use({track, wait->second});
    if (!used) return 0;
    Cycle held = 0;
    for (StepRef place{track, *used + 1}; place.step <= release.arrival.step; ++place.step) {
      held += std::max<Cycle>(std::min(range(place).end, release.time) - range(place).start, 0);
    }
    return held;
  }

  void match_with_load(const LoadPipeline& ring, std::uint32_t buffers, StepRef wait,
                       std::size_t number) {
    const std::vector<Event>* last = nullptr;
    for (const auto& [track, loads] : ring.loads) {
      if (number < loads.size() && (last == nullptr || loads[number].time > (*last)[number].time)) {
        last = &loads;
      }
    }
    if (last == nullptr || (*last)[number].time >= range(wait).end) return;
    const Event& load = (*last)[number];
    if (range(wait).end - range(wait).start < longest_slow_pass_cycles &&
        range(wait).start - load.time > long_landed_cycles) {
      edges_.blocked.erase(wait);
      return;
    }
    LoadDelay supply{.buffers = buffers, .release = std::nullopt};
    if (const auto held_up = wait_before(*last, number)) {
      const WaitEdge* release = edges_.find(*held_up);
      supply.limit = LoadDelay::Limit::buffer;
      if (release != nullptr) supply.release = release->arrival;
      if (release != nullptr && buffers > 0 && number >= buffers &&
          held_up->step + 1 == load.place.step) {
        supply.held_cycles = held_cycles(ring, number - buffers, *release);
      }
    } else if (number < std::max(buffers, 1U)) {
      supply.limit = LoadDelay::Limit::first_fill;
    }
    edges_.blocked[wait] = WaitEdge{load.place, load.time, supply};
  }

  const Trace& trace_;
  std::span<const Track> block_;
  std::map<Barrier, std::vector<Event>> arrivals_;
  std::map<Barrier, LoadPipeline> rings_;
  std::vector<Event> blocked_;  ///< Each `time` is the end of the wait.
  WaitEdges edges_;
};

}  // namespace

WaitEdges match_waits(const Trace& trace, std::span<const Track> block) {
  WaitEdges edges = WaitMatcher(trace, block).match();
  match_copy_waits(block, edges);
  return edges;
}

}  // namespace tuner::tracer
