#include "tracer/session/experimenter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tuner::tracer {
namespace {

using namespace std::chrono_literals;

constexpr double most_changed_share = 0.05;

/// How often such a loop runs depends on timing alone.
bool spins(const InstructionCounts& row) {
  return row.opcode.starts_with("SYNCS.PHASECHK") || row.opcode.starts_with("NANOSLEEP") ||
         row.is_compare_and_swap();
}

/// The share of the lanes' instructions by which the two runs' paths differ.
double changed_share(const std::vector<InstructionCounts>& before,
                     const std::vector<InstructionCounts>& after, const Experiment& experiment) {
  struct Block {
    double instructions = 0;
    std::uint64_t lanes_before = 0;
    std::uint64_t lanes_after = 0;
    bool may_change = false;
  };
  std::map<std::uint32_t, Block> blocks;
  for (std::size_t at = 0; at < before.size(); ++at) {
    const InstructionCounts& row = before[at];
    Block& block = blocks[row.block_offset];
    ++block.instructions;
    block.lanes_before = std::max(block.lanes_before, row.lanes);
    block.lanes_after = std::max(block.lanes_after, after.at(at).lanes);
    const bool is_skipped = experiment.edit == Edit::skip_loop &&
                            std::ranges::binary_search(experiment.offsets, row.offset);
    if (!row.has_probe || spins(row) || is_skipped) block.may_change = true;
  }
  double changed = 0;
  double all = 0;
  for (const auto& [offset, block] : blocks) {
    const auto lanes = static_cast<double>(block.lanes_before);
    all += block.instructions * lanes;
    if (block.may_change) continue;
    changed += block.instructions * std::abs(static_cast<double>(block.lanes_after) - lanes);
  }
  return changed / std::max(all, 1.0);
}

}  // namespace

PrivateLaunch::Restoring restoring_for(const std::vector<InstructionCounts>& counts) {
  const bool takes_tickets = std::ranges::any_of(counts, [](const InstructionCounts& row) {
    return row.kind == InstructionKind::global_atomic && row.executions > 0 &&
           row.opcode.starts_with("ATOM");
  });
  return takes_tickets ? PrivateLaunch::Restoring::before_each_launch
                       : PrivateLaunch::Restoring::as_needed;
}

Experimenter::Experimenter(const Rewriter& rewriter, PrivateLaunch& launch,
                           const std::vector<InstructionCounts>& counts, double microseconds,
                           PrivateLaunch::Timeout time)
    : rewriter_(rewriter),
      launch_(launch),
      counts_(counts),
      launch_time_(microseconds),
      deadline_(std::chrono::steady_clock::now() + time) {}

std::optional<PrivateLaunch::Timeout> Experimenter::next_timeout() const {
  const PrivateLaunch::Timeout left = deadline_ - std::chrono::steady_clock::now();
  if (left < 150ms + 20 * launch_time_) return std::nullopt;
  return std::min<PrivateLaunch::Timeout>(left, 500ms + 200 * launch_time_);
}

std::optional<Refusal> Experimenter::try_to_run(Experiment& experiment) const {
  constexpr const char* late = "the time for experiments was up";
  if (!next_timeout()) return Refusal{late};
  const auto rewritten = rewriter_.with_experiment(experiment, counts_);
  if (const auto* refusal = std::get_if<Refusal>(&rewritten)) return *refusal;
  const auto& [timed, counting] = std::get<ExperimentBinaries>(rewritten);

  if (experiment.edit != Edit::delay) {
    const auto timeout = next_timeout();
    if (!timeout) return Refusal{late};
    const auto counted = launch_.count(counting.binary, counting.counter_words, false, *timeout);
    if (const auto* refusal = std::get_if<Refusal>(&counted)) return *refusal;
    const std::vector<std::uint32_t>& words = std::get<PrivateLaunch::Counters>(counted).words;
    if (words.size() != counting.counter_words) return Refusal{"its counters were cut short"};
    const double changed = changed_share(counts_, counting.read(words), experiment);
    if (changed > most_changed_share) {
      return Refusal{fmt::format("it changed the warps' paths by {:.0f}%", 100 * changed)};
    }
  }

  const auto timeout = next_timeout();
  if (!timeout) return Refusal{late};
  const auto timing = launch_.time(timed, restoring_for(counts_), *timeout);
  if (const auto* refusal = std::get_if<Refusal>(&timing)) return *refusal;
  const auto& times = std::get<PrivateLaunch::Times>(timing);
  experiment.original_microseconds = median(times.original_microseconds);
  experiment.microseconds = median(times.microseconds);
  return std::nullopt;
}

void Experimenter::run(Experiment& experiment) const {
  if (!experiment.dropped.empty()) return;
  if (const auto refusal = try_to_run(experiment)) experiment.dropped = refusal->reason;
}

}  // namespace tuner::tracer
