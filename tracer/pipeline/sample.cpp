#include "tracer/pipeline/sample.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "tracer/pipeline/copy_waits.hpp"
#include "tracer/pipeline/wait_edges.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t most_sms = 8;
constexpr std::size_t most_steps = 1'000'000;
constexpr Cycle never = std::numeric_limits<Cycle>::max();
/// A release takes a few instructions, which other warps can delay for a while.
constexpr Cycle shortest_late_release_cycles = 300;

/// Returns the cycle at which analysis stops: where the first truncated warp ends, or earlier if
/// there are too many steps.
Cycle find_horizon(const SmTracks& sm) {
  Cycle horizon = never;
  std::size_t steps = 0;
  for (const Track& track : sm.tracks) steps += track.steps();
  for (const Track& track : sm.tracks) {
    if (track.warp->cut) horizon = std::min(horizon, track.edges.back());
  }
  if (steps <= most_steps) return horizon;
  return std::min(horizon, life_of(sm.tracks).end / static_cast<Cycle>(steps / most_steps + 1));
}

/// Returns the cycle after which the block issues no MMA and no store.
Cycle end_of_work(std::span<const Track> block) {
  std::optional<Cycle> end;
  for (const Track& track : block) {
    if (track.warp->cut) return never;
    for (std::size_t step = track.steps(); step-- > 0;) {
      const PhaseTimes* phase = track.phase(step);
      if (phase != nullptr && !phase->facts.stores && phase->facts.mma_flops == 0) continue;
      end = std::max(end.value_or(0), track.range(step).end);
      break;
    }
  }
  return end.value_or(never);
}

class Sampler {
 public:
  Sampler(const Trace& trace, const RoleTimes& pacing)
      : trace_(trace),
        pacing_(pacing),
        is_saturated_(copies_saturate_sm(trace)),
        saturation_cause_(mma_kind_of(trace) == MmaKind::none ? Cause::memory
                                                              : Cause::small_tiles) {
    for (const RoleTimes& role : trace.roles) loops_[role.name] = find_main_loop(role);
  }

  Sample run() && {
    const std::vector<std::uint32_t> sms = kept_sms(trace_);
    const std::size_t wanted = std::min(sms.size(), most_sms);
    for (; sample_.sms < wanted && steps_ < most_steps; ++sample_.sms) {
      add_sm(tracks_on(trace_, sms[sample_.sms * sms.size() / wanted]));
    }
    return std::move(sample_);
  }

 private:
  struct Block {
    std::span<const Track> tracks;
    WaitEdges edges;
    Cycle end_of_work;
  };

  Stage stage(const Track& track, const PhaseTimes& phase) const {
    return stage_of(phase, loops_.at(track.role->name));
  }

  /// Returns one Exposure per scheduler, which charges its tensor core's idle time to the pacing
  /// warps, and a last one, which charges the other warps only while the SM has no pacing warp.
  std::vector<Exposure> expose(const SmTracks& sm) const {
    std::vector<std::vector<CycleRange>> lives(schedulers_in_sm + 1);
    std::vector<CycleRange> pacing_lives;
    for (const Track& track : sm.tracks) {
      const CycleRange life{track.edges.front(), track.edges.back()};
      lives[track.role == &pacing_ ? track.scheduler() : schedulers_in_sm].push_back(life);
      if (track.role == &pacing_) pacing_lives.push_back(life);
    }
    std::vector<Exposure> exposures;
    exposures.reserve(lives.size());
    for (std::uint32_t scheduler = 0; scheduler < schedulers_in_sm; ++scheduler) {
      exposures.emplace_back(lives[scheduler], tensor_busy_ranges(sm, scheduler));
    }
    exposures.emplace_back(lives.back(), pacing_lives);
    return exposures;
  }

  void add_sm(const SmTracks& sm) {
    const std::vector<Exposure> exposures = expose(sm);
    horizon_ = find_horizon(sm);
    for (const std::span<const Track> tracks : sm.blocks()) {
      if (tracks.front().edges.front() >= horizon_) continue;
      ++sample_.blocks;
      const Block block{tracks, match_waits(trace_, tracks), end_of_work(tracks)};
      for (std::size_t index = 0; index < tracks.size(); ++index) {
        const bool paces = tracks[index].role == &pacing_;
        add_track(block, index, exposures[paces ? tracks[index].scheduler() : schedulers_in_sm],
                  paces ? 1.0 / schedulers_in_sm : 1);
      }
      const auto pacer = std::ranges::find(tracks, &pacing_, &Track::role);
      if (pacer == tracks.end()) continue;
      walk_critical_path(block, static_cast<std::size_t>(pacer - tracks.begin()));
      if (sample_.sms == 0) add_tiles(*pacer);
    }
  }

  void add_track(const Block& block, std::size_t index, const Exposure& exposure, double weight) {
    const Track& track = block.tracks[index];
    for (StepRef place{index, 0}; place.step < track.steps(); ++place.step, ++steps_) {
      const PhaseTimes* phase = track.phase(place.step);
      const CycleRange range = track.range(place.step);
      if (range.end > horizon_) break;
      if (phase == nullptr) continue;
      PhaseSample& sample = sample_.phases[phase];
      const Exposure::Share share = exposure.of(range);
      ++sample.passes;
      sample.cycles += static_cast<double>(range.end - range.start);
      sample.share.all += weight * share.all;
      sample.share.exposed += weight * share.exposed;
      sample.exposed_by_cause[cause_of(block, place, *phase)] += weight * share.exposed;
      sample.blocked += block.edges.blocked.count(place);
      if (const WaitEdge* edge = block.edges.find(place)) add_edge(block, sample, range, *edge);
    }
  }

  static void add_edge(const Block& block, PhaseSample& sample, CycleRange wait,
                       const WaitEdge& edge) {
    const auto phase_at = [&](StepRef place) {
      return block.tracks[place.track].phase(place.step);
    };
    MatchedWaits& waits = sample.edges[phase_at(edge.arrival)];
    waits.blocked_cycles += static_cast<double>(wait.end - wait.start);
    waits.latencies.push_back(wait.end - edge.time);
    if (!edge.supply) return;
    waits.with_copy = true;
    waits.buffers = std::max(waits.buffers, edge.supply->buffers);
    if (!edge.supply->release) return;
    waits.holds.push_back(edge.supply->held_cycles);
    ++waits.releases[phase_at(*edge.supply->release)];
  }

  Cause cause_of(const Block& block, StepRef place, const PhaseTimes& phase) const {
    const Track& track = block.tracks[place.track];
    const CycleRange range = track.range(place.step);
    const Stage its_stage = stage(track, phase);
    if (!is_wait(phase.kind) || phase.kind == PhaseKind::dependency_wait) {
      return cause_of_work(track, phase);
    }
    if (range.end > block.end_of_work) return Cause::last_wait;
    if (phase.facts.awaits && !block.edges.blocked.contains(place)) {
      return default_cause(PhaseKind::math, its_stage);
    }
    const WaitEdge* found = block.edges.find(place);
    if (found == nullptr) return default_cause(phase.kind, its_stage);
    const WaitEdge& edge = *found;
    if (edge.supply) return cause_of_load(block, place, edge, *edge.supply);
    // The wait is blamed on whatever the other warp did just before it arrived.
    const Track& other = block.tracks[edge.arrival.track];
    std::size_t step = edge.arrival.step;
    if (step > 0 && edge.time - other.edges[step] < longest_unblocked_wait_cycles) --step;
    if (other.phase(step) != nullptr && other.phase(step)->facts.awaits_cp_async()) {
      const StepRef wait{edge.arrival.track, step};
      const WaitEdge* copies = block.edges.find(wait);
      if (copies != nullptr && copies->supply) {
        return cause_of_load(block, wait, *copies, *copies->supply);
      }
      if (step > 0 && !block.edges.blocked.contains(wait)) --step;
    }
    const PhaseTimes* work = other.phase(step);
    return work == nullptr ? Cause::barrier : cause_of_work(other, *work);
  }

  /// A saturated path from L2 also holds up the issue of further copies.
  Cause cause_of_work(const Track& track, const PhaseTimes& phase) const {
    const Stage its_stage = stage(track, phase);
    const bool is_held_up = is_saturated_ && its_stage == Stage::steady &&
                            phase.kind == PhaseKind::load_issue && phase.facts.issues_cp_async();
    return is_held_up ? saturation_cause_ : default_cause(phase.kind, its_stage);
  }

  Cause cause_of_load(const Block& block, StepRef wait, const WaitEdge& edge,
                      const LoadDelay& supply) const {
    if (supply.limit == LoadDelay::Limit::first_fill) return Cause::first_load;
    const Track& issuer = block.tracks[edge.arrival.track];
    const PhaseTimes& issue = *issuer.phase(edge.arrival.step);
    if (issue.facts.issues_cp_async()) {
      // A persistent kernel fills its pipeline again before each tile's loop.
      if (stage(issuer, issue) == Stage::prologue) return Cause::first_load;
      if (is_saturated_) return saturation_cause_;
    }
    if (supply.limit == LoadDelay::Limit::memory) return Cause::memory;
    const CycleRange range = block.tracks[wait.track].range(wait.step);
    const Cycle waited = range.end - range.start;
    if (supply.limit == LoadDelay::Limit::producer) return Cause::slow_producer;
    const bool late = supply.held_cycles >= std::max(shortest_late_release_cycles, waited / 2);
    return late ? Cause::late_release : Cause::few_stages;
  }

  /// Walks back from the end. At a wait that blocked, the path continues in the warp that ended it.
  void walk_critical_path(const Block& block, std::size_t index) {
    Cycle time = std::min(horizon_, block.tracks[index].edges.back());
    while (time > block.tracks[index].edges.front()) {
      const Track& track = block.tracks[index];
      const auto after = std::ranges::lower_bound(track.edges, time);
      if (after == track.edges.end()) return;
      const auto step = static_cast<std::size_t>(after - track.edges.begin()) - 1;
      const WaitEdge* edge = block.edges.find({index, step});
      const bool leaves = edge != nullptr && edge->time < time;
      const Cycle before = leaves ? edge->time : track.edges[step];
      const PhaseTimes* phase = track.phase(step);
      if (phase != nullptr && stage(track, *phase) == Stage::steady) {
        (leaves && edge->supply ? sample_.path_in_tma_loads
                                : sample_.path_by_role[track.role->name]) +=
            static_cast<double>(time - before);
      }
      if (leaves && phase != nullptr && phase->facts.awaits_cp_async()) {
        sample_.path_has_cp_async = true;
      }
      if (leaves) index = edge->arrival.track;
      time = before;
    }
  }

  void add_tiles(const Track& track) {
    std::uint32_t turns = 0;
    for (std::size_t step = 0; step < track.steps(); ++step) {
      const PhaseTimes* phase = track.phase(step);
      if (phase == nullptr) continue;
      if (begins_iteration(*phase, loops_.at(track.role->name))) ++turns;
      if (turns > 0 && stage(track, *phase) == Stage::tail) {
        sample_.tile_turns.push_back(std::exchange(turns, 0));
      }
    }
  }

  const Trace& trace_;
  const RoleTimes& pacing_;
  bool is_saturated_;
  /// Copies at such a rate come from L2, so a GEMM is reading its operands again and again.
  Cause saturation_cause_;
  std::map<Role, std::optional<Loop>> loops_;
  Cycle horizon_ = never;
  std::size_t steps_ = 0;
  Sample sample_;
};

}  // namespace

Cause default_cause(PhaseKind kind, Stage stage) {
  using enum PhaseKind;
  if (kind == softmax) return Cause::softmax;
  if (kind == dependency_wait) return Cause::dependency_wait;
  if (kind == data_wait || kind == copy_wait) return Cause::data_wait;
  if (stage != Stage::steady) return stage == Stage::prologue ? Cause::prologue : Cause::epilogue;
  if (kind == barrier_wait || kind == buffer_wait) return Cause::barrier;
  if (kind == tensor_issue || kind == tensor_wait) return Cause::mma_gaps;
  return kind == memory || kind == load_issue ? Cause::memory : Cause::math;
}

Sample sample_warps(const Trace& trace) {
  const RoleTimes* pacing = pacing_role(trace);
  return pacing == nullptr ? Sample() : Sampler(trace, *pacing).run();
}

}  // namespace tuner::tracer
