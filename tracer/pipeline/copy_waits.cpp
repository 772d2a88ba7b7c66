#include "tracer/pipeline/copy_waits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tuner::tracer {
namespace {

/// An SM's path from L2 is 64 bytes wide. On an H200, a GEMM that more stages did not speed up
/// took about 44 bytes a cycle, and memory alone supplies fewer than 20.
constexpr double saturated_bytes_per_cycle = 32;
/// About twice the latency of an idle memory. A group that takes longer, beyond the time for its
/// own bytes, has queued.
constexpr Cycle longest_unqueued_cycles = 1500;
/// This wait is one instruction, so it passes faster than one at a barrier.
constexpr Cycle longest_unblocked_copy_wait_cycles = longest_unblocked_wait_cycles / 2;

struct CopyGroup {
  std::size_t step = 0;
  Cycle committed = 0;
  std::size_t waits_before = 0;
  std::uint64_t bytes_before = 0;  ///< Those that the warp issued up to the wait before it.
};

/// The warp that was last to begin a pass through a wait, by the wait's offset and the pass.
using LastEntries = std::map<std::pair<std::uint32_t, std::size_t>, StepRef>;

LastEntries find_last_entries(std::span<const Track> block) {
  LastEntries entries;
  for (std::size_t index = 0; index < block.size(); ++index) {
    const Track& track = block[index];
    for (std::size_t step = 0, waits = 0; step < track.steps(); ++step) {
      const PhaseTimes* phase = track.phase(step);
      if (phase == nullptr) break;
      if (!phase->facts.awaits_cp_async()) continue;
      StepRef& last = entries.try_emplace({phase->from_offset, waits++}, index, step).first->second;
      if (track.edges[step] > block[last.track].edges[last.step]) last = {index, step};
    }
  }
  return entries;
}

class CopyWaitMatcher {
 public:
  CopyWaitMatcher(std::span<const Track> block, std::size_t index, const LastEntries& entries,
                  WaitEdges& edges)
      : block_(block), index_(index), track_(block[index]), entries_(entries), edges_(edges) {}

  void match() {
    for (std::size_t step = 0; step < track_.steps(); ++step) {
      const PhaseTimes* phase = track_.phase(step);
      if (phase == nullptr) {
        groups_.clear();
        landed_ = 0;
        has_gap_ = true;
        continue;
      }
      const PhaseFacts& facts = phase->facts;
      bytes_ += facts.copy_bytes;
      if (facts.groups_left) mmas_in_flight_ = *facts.groups_left > 0;
      if (facts.awaits_cp_async()) {
        commit(step, 0, 0);
        wait(step, *phase);
        commit(step, 1, 1);
      } else {
        commit(step, 0, 1);
      }
      worked_ = worked_ || facts.mma_flops > 0 ||
                (!is_wait(phase->kind) && phase->kind != PhaseKind::load_issue);
    }
  }

 private:
  /// Notes the step's commits from one position to another.
  void commit(std::size_t step, double first, double last) {
    const auto [start, end] = track_.range(step);
    for (const double position : track_.phase(step)->facts.copy_commits) {
      if (position < first || position > last) continue;
      groups_.push_back({step, start + std::llround(position * static_cast<double>(end - start)),
                         waits_, bytes_at_wait_});
      worked_ = false;
    }
  }

  void wait(std::size_t step, const PhaseTimes& phase) {
    const std::size_t due =
        groups_.size() - std::min<std::size_t>(phase.facts.copy_groups_left, groups_.size());
    const auto [start, end] = track_.range(step);
    if (end - start > longest_unblocked_copy_wait_cycles && !match_with_last_warp(step, phase)) {
      if (due > landed_) {
        match_with_group(step, groups_[due - 1]);
      } else if (has_gap_) {
        edges_.blocked.try_emplace({index_, step});
      }
    }
    landed_ = std::max(landed_, due);
    bytes_at_wait_ = bytes_;
    ++waits_;
  }

  /// A wait that includes its barrier was not for copies if the last warp passed straight through.
  bool match_with_last_warp(std::size_t step, const PhaseTimes& phase) {
    const auto last = entries_.find({phase.from_offset, waits_});
    if (phase.facts.arrivals.empty() || has_gap_ || last == entries_.end()) return false;
    const Cycle entered = block_[last->second.track].edges[last->second.step];
    const Cycle end = track_.range(step).end;
    if (entered >= end || end - entered > longest_unblocked_wait_cycles) return false;
    if (last->second.track != index_) {
      edges_.blocked[{index_, step}] = WaitEdge{last->second, entered, std::nullopt};
    }
    return true;
  }

  void match_with_group(std::size_t step, const CopyGroup& group) {
    const auto [start, end] = track_.range(step);
    const std::size_t in_flight = waits_ - group.waits_before + 1;
    const double stage_bytes = static_cast<double>((bytes_ - group.bytes_before) * block_.size()) /
                               static_cast<double>(in_flight);
    const Cycle unqueued =
        longest_unqueued_cycles + std::llround(stage_bytes / saturated_bytes_per_cycle);
    // Other warps can slow down a wait whose copies landed long ago.
    if (start - group.committed > unqueued && end - start < 2 * longest_unblocked_wait_cycles) {
      return;
    }
    // One more buffer is being read if the warp works between its newest copies and this wait.
    LoadDelay supply{
        .limit = LoadDelay::Limit::buffer,
        .buffers = static_cast<std::uint32_t>(in_flight) + (worked_ || mmas_in_flight_ ? 1 : 0),
        .release = std::nullopt};
    if (end - group.committed > unqueued) supply.limit = LoadDelay::Limit::memory;
    if (group.waits_before == 0 && !has_gap_) supply.limit = LoadDelay::Limit::first_fill;
    edges_.blocked[{index_, step}] = WaitEdge{{index_, group.step}, group.committed, supply};
  }

  std::span<const Track> block_;
  std::size_t index_;
  const Track& track_;
  const LastEntries& entries_;
  WaitEdges& edges_;

  std::vector<CopyGroup> groups_;
  std::size_t landed_ = 0;  ///< How many of `groups_` a wait has covered.
  std::size_t waits_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t bytes_at_wait_ = 0;
  bool worked_ = false;  ///< Since the newest commit.
  bool mmas_in_flight_ = false;
  bool has_gap_ = false;
};

}  // namespace

void match_copy_waits(std::span<const Track> block, WaitEdges& edges) {
  const LastEntries entries = find_last_entries(block);
  for (std::size_t index = 0; index < block.size(); ++index) {
    CopyWaitMatcher(block, index, entries, edges).match();
  }
}

double copy_bytes_per_cycle(const Trace& trace) {
  double bytes = 0;
  for (const RoleTimes& role : trace.roles) {
    for (const PhaseTimes& phase : role.phases) {
      bytes += static_cast<double>(phase.count) * phase.facts.copy_bytes;
    }
  }
  const double cycles = static_cast<double>(trace.span_ns) * trace.sm_megahertz / 1000 *
                        (trace.schedule ? trace.schedule->sms : 0) * (1 - trace.idle_sm_share);
  return cycles > 0 ? bytes / cycles * (1 + trace.overhead_percent.value_or(0) / 100) : 0;
}

bool copies_saturate_sm(const Trace& trace) {
  return copy_bytes_per_cycle(trace) >= saturated_bytes_per_cycle;
}

}  // namespace tuner::tracer
