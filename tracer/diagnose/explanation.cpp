#include "tracer/diagnose/explanation.hpp"

#include <algorithm>
#include <functional>

#include "tracer/diagnose/findings.hpp"
#include "tracer/diagnose/stall_reasons.hpp"
#include "tracer/diagnose/warnings.hpp"
#include "tracer/pipeline/sample.hpp"
#include "tracer/trace/tensor_rate.hpp"

namespace tuner::tracer {
namespace {

const RoleTimes* role_with(const Trace& trace, const PhaseTimes* phase) {
  for (const RoleTimes& role : trace.roles) {
    if (std::ranges::any_of(role.phases, [&](const PhaseTimes& each) { return &each == phase; })) {
      return &role;
    }
  }
  return nullptr;
}

std::optional<Waker> find_waker(const Trace& trace, const PhaseSample& sample) {
  if (sample.edges.empty()) return std::nullopt;
  const auto& [phase, waits] = *std::ranges::max_element(
      sample.edges, {}, [](const auto& entry) { return entry.second.blocked_cycles; });
  Waker waker{role_with(trace, phase), phase, waits.with_copy, median_of(waits.latencies),
              waits.buffers};
  if (!waits.releases.empty()) {
    waker.release = std::ranges::max_element(waits.releases, {}, [](const auto& entry) {
                      return entry.second;
                    })->first;
    waker.held_cycles = median_of(waits.holds);
  }
  return waker;
}

/// The result's exposure is in SM cycles until `scale_exposure` turns it into a share.
PhaseAccount account_for(const Trace& trace, PhaseAccount account, const PhaseSample& sample) {
  for (const auto& [cause, cycles] : sample.exposed_by_cause) {
    account.exposed_by_cause[cause] =
        cycles / sample.cycles * static_cast<double>(account.phase->total_cycles);
  }
  if (account.role == pacing_role(trace) && sample.share.all > 0) {
    account.overlap = 1 - sample.share.exposed / sample.share.all;
  }
  if (account.phase->facts.awaits) {
    account.blocked = static_cast<double>(sample.blocked) / static_cast<double>(sample.passes);
  }
  account.waker = find_waker(trace, sample);
  return account;
}

/// A pacing phase that no kept warp ran is taken to be wholly exposed.
std::vector<PhaseAccount> account_for_phases(const Trace& trace, const Sample& sample) {
  const RoleTimes* pacing = pacing_role(trace);
  double shared_out = 0;
  double sampled = 0;
  for (const auto& [phase, seen] : sample.phases) {
    if (role_with(trace, phase) != pacing) continue;
    shared_out += seen.share.all;
    sampled += seen.cycles;
  }
  std::vector<PhaseAccount> accounts;
  for (const RoleTimes& role : trace.roles) {
    const std::optional<Loop> loop = find_main_loop(role);
    for (const PhaseTimes& phase : role.phases) {
      PhaseAccount account;
      account.role = &role;
      account.phase = &phase;
      account.stage = stage_of(phase, loop);
      const auto cycles = static_cast<double>(phase.total_cycles);
      account.share = cycles / static_cast<double>(std::max<std::uint64_t>(role.total_cycles, 1));
      const auto seen = sample.phases.find(&phase);
      if (seen != sample.phases.end() && seen->second.cycles > 0) {
        account = account_for(trace, account, seen->second);
      } else if (&role == pacing) {
        account.exposed_by_cause[default_cause(phase.kind, account.stage)] =
            sampled > 0 ? cycles * shared_out / sampled : cycles;
      }
      accounts.push_back(account);
    }
  }
  return accounts;
}

void scale_exposure(std::vector<PhaseAccount>& accounts, double to_share) {
  double total = 0;
  for (const PhaseAccount& account : accounts) {
    for (const auto& [cause, cycles] : account.exposed_by_cause) total += cycles;
  }
  for (PhaseAccount& account : accounts) {
    for (auto& [cause, share] : account.exposed_by_cause) {
      share = total > 0 ? std::max(share, 0.0) * to_share / total : 0;
      account.exposed += share;
    }
  }
}

std::optional<double> mean_overlap(const std::vector<PhaseAccount>& accounts,
                                   const std::function<bool(const PhaseAccount&)>& counts) {
  double overlapped = 0;
  double all = 0;
  for (const PhaseAccount& account : accounts) {
    if (!account.overlap || !counts(account)) continue;
    overlapped += *account.overlap * account.share;
    all += account.share;
  }
  return all > 0 ? std::optional(overlapped / all) : std::nullopt;
}

std::optional<TensorUse> find_tensor_use(const Trace& trace,
                                         const std::vector<PhaseAccount>& accounts) {
  TensorUse use;
  double cycles = 0;
  for (const PhaseAccount& account : accounts) {
    const auto count = static_cast<double>(account.phase->count);
    use.flops += count * static_cast<double>(account.phase->facts.mma_flops);
    cycles += count * account.phase->facts.mma_cycles;
  }
  if (use.flops == 0) return std::nullopt;
  cycles *= tensor_slowdown(trace).value_or(0);
  const double chip_cycles = static_cast<double>(trace.span_ns) * trace.sm_megahertz / 1000 *
                             schedulers_in_sm * (trace.schedule ? trace.schedule->sms : 0);
  if (cycles == 0 || chip_cycles <= 0) return use;
  use.busy_share = std::min(cycles / chip_cycles, 1 - trace.idle_sm_share);
  use.softmax_overlap = mean_overlap(
      accounts, [](const PhaseAccount& each) { return each.phase->kind == PhaseKind::softmax; });
  use.epilogue_overlap = mean_overlap(accounts, [](const PhaseAccount& each) {
    return each.stage == Stage::tail && !is_wait(each.phase->kind) &&
           each.phase->facts.mma_flops == 0;
  });
  return use;
}

bool issues_mma(const PhaseAccount& account) {
  const PhaseTimes& phase = *account.phase;
  return phase.kind == PhaseKind::tensor_issue || phase.facts.mma_flops > 0 ||
         phase.facts.has_unsized_mma;
}

/// Prologue, epilogue and softmax are work that could hide behind MMAs. Without any, that work
/// counts by its kind, wherever it lies.
void drop_pipeline_causes(PhaseAccount& account) {
  Cause by_kind = default_cause(account.phase->kind, Stage::steady);
  if (by_kind == Cause::softmax) {
    by_kind = account.phase->facts.stores ? Cause::memory : Cause::math;
  }
  for (const Cause cause : {Cause::prologue, Cause::epilogue, Cause::softmax}) {
    if (const auto entry = account.exposed_by_cause.extract(cause)) {
      account.exposed_by_cause[by_kind] += entry.mapped();
    }
  }
}

std::optional<std::string> find_tensor_notice(const Explanation& found) {
  if (!found.has_mma || found.busy_share() > 0) return std::nullopt;
  const bool has_facts = std::ranges::any_of(
      found.phases, [](const PhaseAccount& account) { return !account.phase->facts.code.empty(); });
  return std::string(found.tensor || has_facts
                         ? "this GPU's peak tensor rate for these MMAs is unknown"
                         : "the trace does not say how long MMAs take") +
         ", so all time counts as lost";
}

std::optional<LoopIteration> find_mean_iteration(const RoleTimes& role) {
  const std::optional<Loop> loop = find_main_loop(role);
  LoopIteration sum;
  double turns = 0;
  for (const PhaseTimes& phase : role.phases) {
    const auto count = static_cast<double>(phase.count);
    if (begins_iteration(phase, loop)) turns += count;
    if (stage_of(phase, loop) != Stage::steady) continue;
    sum.cycles += static_cast<double>(phase.total_cycles);
    sum.flops += count * static_cast<double>(phase.facts.mma_flops);
  }
  return turns > 0 ? std::optional(LoopIteration{sum.cycles / turns, sum.flops / turns})
                   : std::nullopt;
}

std::vector<PathShare> share_path(const Sample& sample) {
  std::vector<PathShare> path{
      {sample.path_has_cp_async ? "cp.async in flight" : "TMA loads in flight",
       sample.path_in_tma_loads}};
  for (const auto& [role, cycles] : sample.path_by_role) path.push_back({name_of(role), cycles});
  std::erase_if(path, [](const PathShare& part) { return part.share <= 0; });
  double total = 0;
  for (const PathShare& part : path) total += part.share;
  for (PathShare& part : path) part.share /= total;
  std::ranges::stable_sort(path, std::greater(), &PathShare::share);
  return path;
}

}  // namespace

Explanation explain(const Trace& trace) {
  Explanation found;
  found.trace = &trace;
  found.microseconds = trace.microseconds.value_or(
      trace.metrics ? trace.metrics->microseconds : static_cast<double>(trace.span_ns) / 1000);
  found.pacing = pacing_role(trace);
  const Sample sample = sample_warps(trace);
  found.sampled_sms = sample.sms;
  found.sampled_blocks = sample.blocks;
  found.phases = account_for_phases(trace, sample);
  found.has_mma = std::ranges::any_of(found.phases, issues_mma);
  if (!found.has_mma) std::ranges::for_each(found.phases, drop_pipeline_causes);
  found.tensor = find_tensor_use(trace, found.phases);
  found.tensor_notice = find_tensor_notice(found);
  scale_exposure(found.phases, 1 - trace.idle_sm_share - found.busy_share());
  add_stall_reasons(trace.sampling, found.phases);
  if (trace.probes == ProbeKind::memory) found.memory = find_memory_use(trace);
  if (trace.probes == ProbeKind::pipeline && found.pacing != nullptr) {
    found.turn = find_mean_iteration(*found.pacing);
    if (found.turn) found.critical_path = share_path(sample);
    found.tile_turns = sample.tile_turns;
  }
  found.chip = find_chip_use(trace);
  found.limit = find_limit(trace);
  found.lines = find_line_costs(trace);
  found.warnings = find_warnings(found);
  found.findings = rank_findings(found);
  return found;
}

}  // namespace tuner::tracer
