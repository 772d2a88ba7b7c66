#include "tracer/nvidia/analysis/structure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "tracer/nvidia/analysis/barriers.hpp"
#include "tracer/nvidia/analysis/called_functions.hpp"
#include "tracer/nvidia/analysis/mbarrier_waits.hpp"
#include "tracer/nvidia/analysis/phase_facts.hpp"
#include "tracer/nvidia/isa/mma.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Naming = std::pair<PhaseKind, std::string>;

/// "ss" reads both operands from shared memory; "rs" has A in registers. In attention these are the
/// QK and the PV GEMM.
std::string mma_name(const Instruction& mma) {
  const std::string& operands = mma.operands;
  return operands.compare(operands.find(',') + 1, 2, " R") == 0 ? "mma-rs" : "mma-ss";
}

bool is_mma(const Instruction& instruction) { return mma_kind(instruction) != MmaKind::none; }

bool issues_async_load(const Instruction& instruction) {
  return instruction.operation == Operation::bulk_load || is_async_copy(instruction);
}

bool reads_tensor_memory(const Instruction& instruction) { return instruction.family() == "LDTM"; }

/// Compilers spread `mma.sync` and `cp.async` among other work. They name a region only if at
/// least one instruction in this many is theirs.
constexpr std::size_t sparsest_run_instructions = 24;

class PhaseNamer {
 public:
  PhaseNamer(const Code& code, const ControlFlow& flow, const CopyGroups& copies,
             LowestValues& values)
      : code_(code),
        flow_(flow),
        copies_(copies),
        has_mma_(std::ranges::any_of(code, is_mma)),
        leads_to_mma_(flow.leads_to([&](std::size_t at) { return is_mma(code[at]); })),
        leads_to_load_(flow.leads_to([&](std::size_t at) { return issues_async_load(code[at]); })) {
    const std::vector<MbarrierWait> waits = find_mbarrier_waits(code, flow);
    for (const MbarrierWait& wait : waits) waits_.emplace_back(wait.first_branch, name(wait));
    if (std::ranges::count(code, Operation::tensor_memory_mma, &Instruction::operation) != 0) {
      rename_tensor_memory_waits(waits, values);
    }
  }

  Naming name(const Region& region) const {
    const std::optional<Naming> wait = name_wait(region);
    return wait ? *wait : name_work(region);
  }

 private:
  std::optional<std::size_t> find(const Region& region, Operation operation) const {
    const auto found = std::ranges::find(region.instructions, operation,
                                         [&](std::size_t at) { return code_[at].operation; });
    return found == region.instructions.end() ? std::nullopt : std::optional(*found);
  }

  template <class Test>
  std::size_t count(const Region& region, Test test) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        region.instructions, [&](std::size_t at) { return test(code_[at]); }));
  }

  std::optional<Naming> name_wait(const Region& region) const {
    for (const auto& [branch, naming] : waits_) {
      if (std::ranges::binary_search(region.instructions, branch)) return naming;
    }
    using enum PhaseKind;
    if (find(region, Operation::dependency_wait)) {
      return Naming{dependency_wait, plain_name(dependency_wait)};
    }
    // Where registers are short, a wait for copies or MMAs shares a region with the next barrier.
    const bool has_barrier = find(region, Operation::barrier_wait).has_value();
    if (count(region, [&](const Instruction& each) { return copies_.awaits_cp_async(each); }) !=
        0) {
      return Naming{copy_wait, has_barrier ? "wait block's copies" : "wait own copies"};
    }
    if (const auto at = find(region, Operation::tensor_wait)) {
      return Naming{tensor_wait, "wait " + awaited(*at)};
    }
    if (has_barrier) return Naming{barrier_wait, "wait barrier"};
    if (count(region, [&](const Instruction& each) { return copies_.awaits_copies(each); }) != 0) {
      return Naming{copy_wait, "wait own copies"};
    }
    return std::nullopt;
  }

  Naming name_work(const Region& region) const {
    using enum PhaseKind;
    if (const auto at = find(region, Operation::async_mma)) {
      return {tensor_issue, "issue " + mma_name(code_[*at])};
    }
    if (find(region, Operation::tensor_memory_mma)) return {tensor_issue, "issue tcgen05.mma"};
    if (is_run_of_warp_mmas(region)) return {tensor_issue, "issue mma.sync"};
    if (find(region, Operation::bulk_load)) return {load_issue, "issue loads"};
    if (is_softmax(region)) return {softmax, "softmax"};
    const std::size_t copies = count(region, is_async_copy);
    if (copies != 0 && (region.from_site == 0 ||
                        copies * sparsest_run_instructions >= region.instructions.size())) {
      return {load_issue, "issue loads"};
    }
    const bool loads =
        count(region, [](const Instruction& each) { return each.family() == "LDG"; }) != 0;
    if (find(region, Operation::global_store) || find(region, Operation::bulk_store)) {
      return {memory, loads ? "load and store" : "store"};
    }
    if (loads) return {memory, "load"};
    if (count(region, reads_tensor_memory) != 0) return {math, "read tensor memory"};
    return {math, region.from_site == 0 ? "start" : "math"};
  }

  /// SiLU, GELU and tanh take a reciprocal for each exponential, and a softmax one for each row.
  bool is_softmax(const Region& region) const {
    const auto count_of = [&](std::string_view mnemonic) {
      return std::ranges::count_if(region.instructions, [&](std::size_t at) {
        return code_[at].mnemonic.starts_with(mnemonic);
      });
    };
    return has_mma_ && count_of("MUFU.EX2") > 2 * count_of("MUFU.RCP");
  }

  bool is_run_of_warp_mmas(const Region& region) const {
    std::size_t mmas = 0;
    std::size_t exponentials = 0;
    for (const std::size_t at : region.instructions) {
      if (!enters_callee(code_, flow_, at) && mma_cost_with_callee(code_, at).flops > 0) ++mmas;
      if (code_[at].operation == Operation::exponential) ++exponentials;
    }
    return mmas > exponentials && mmas * sparsest_run_instructions >= region.instructions.size();
  }

  /// In a `tcgen05` kernel every wait is at an mbarrier, so what arrives there tells them apart.
  void rename_tensor_memory_waits(const std::vector<MbarrierWait>& waits, LowestValues& values) {
    std::set<Barrier> of_mmas;
    std::set<Barrier> of_copies;
    std::set<Barrier> of_warps;
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (!flow_.reachable(at) || !arrives(code_[at])) continue;
      std::set<Barrier>& others = announces_copy(code_[at]) ? of_copies : of_warps;
      (code_[at].family() == "UTCBAR" ? of_mmas : others).insert(barrier_of(code_, values, at));
    }
    const std::vector<bool> leads_to_read =
        flow_.leads_to([&](std::size_t at) { return reads_tensor_memory(code_[at]); });
    for (std::size_t index = 0; index < waits.size(); ++index) {
      const auto [branch, end] = waits[index];
      Naming& naming = waits_[index].second;
      std::size_t test = branch;
      while (test > 0 && code_[test].operation != Operation::mbarrier_test) --test;
      const Barrier barrier = barrier_of(code_, values, test);
      if (of_copies.contains(barrier)) {
        naming = {PhaseKind::data_wait, "wait data"};
      } else if (naming.first == PhaseKind::buffer_wait && !leads_to_read[end]) {
        continue;
      } else if (of_mmas.contains(barrier) || (of_copies.empty() && !of_warps.contains(barrier))) {
        naming = {PhaseKind::tensor_wait, "wait tcgen05.mma"};
      } else if (of_warps.contains(barrier)) {
        naming = {PhaseKind::barrier_wait,
                  leads_to_mma_[end] ? "wait tensor memory" : "wait barrier"};
      }
    }
  }

  // The next two functions follow listing order, not control flow. That can mislabel a phase in
  // unusual code, but never changes a measured time.

  Naming name(const MbarrierWait& wait) const {
    if (leads_to_load_[wait.end] && !leads_to_mma_[wait.end]) {
      return {PhaseKind::buffer_wait, "wait free buffer"};
    }
    for (std::size_t at = wait.end; at < code_.size(); ++at) {
      const Operation operation = code_[at].operation;
      if (operation == Operation::async_mma) {
        return {PhaseKind::data_wait, "wait data for " + mma_name(code_[at])};
      }
      if (operation == Operation::branch || operation == Operation::exit) break;
    }
    return {PhaseKind::data_wait, "wait data"};
  }

  std::string awaited(std::size_t wait) const {
    std::uint32_t left_in_flight = last_number(code_[wait]);
    for (std::size_t at = wait; at-- > 0;) {
      if (closes_tensor_group(code_[at]) && left_in_flight-- == 0) return mma_name(code_[at]);
    }
    return "mma";
  }

  const Code& code_;
  const ControlFlow& flow_;
  const CopyGroups& copies_;
  bool has_mma_;
  std::vector<bool> leads_to_mma_;
  std::vector<bool> leads_to_load_;
  std::vector<std::pair<std::size_t, Naming>> waits_;  ///< By each mbarrier wait's first branch.
};

/// Returns the label that more than half of the region's instructions have, if any.
std::optional<std::string> label_of(const Region& region, const std::vector<std::string>& labels) {
  if (labels.empty()) return std::nullopt;
  std::map<std::string_view, std::size_t> counts;
  for (const std::size_t at : region.instructions) {
    if (!labels[at].empty() && 2 * ++counts[labels[at]] > region.instructions.size()) {
      return labels[at];
    }
  }
  return std::nullopt;
}

}  // namespace

Structure analyse_structure(const Code& code, const ControlFlow& flow, ProbeKind kind,
                            std::vector<Site> sites, const std::vector<std::string>& labels) {
  Structure structure;
  structure.sites = std::move(sites);
  structure.regions = find_regions(flow, structure.sites);
  const CopyGroups copies(code);
  LowestValues values(code, flow);
  const PhaseNamer namer(code, flow, copies, values);
  const std::map<std::size_t, std::size_t> calls = find_outermost_calls(code, flow);
  const auto call_offset = [&](std::size_t site) -> std::optional<std::uint32_t> {
    const auto found = calls.find(structure.sites[site].instruction);
    if (found == calls.end()) return std::nullopt;
    return static_cast<std::uint32_t>(found->second * instruction_bytes);
  };
  const bool has_async_loads = std::ranges::any_of(code, issues_async_load);
  const bool has_tensor_memory = std::ranges::any_of(code, reads_tensor_memory);
  const auto gives_mma_role = [&](const Instruction& each) {
    return is_mma(each) && (has_async_loads || mma_kind(each) != MmaKind::warp);
  };
  const auto is_tensor_memory_mma = [](const Instruction& each) {
    return mma_kind(each) == MmaKind::tensor_memory;
  };
  const Naming unmarked{PhaseKind::mixed, kind == ProbeKind::memory ? "between accesses" : "run"};
  for (const Region& region : structure.regions) {
    auto [activity, name] = marks_phases(kind) ? namer.name(region) : unmarked;
    if (const auto label = label_of(region, labels)) {
      name = is_wait(activity) ? fmt::format("{}: {}", *label, name) : *label;
    }
    const auto holds = [&](auto test) {
      return std::ranges::any_of(region.instructions,
                                 [&](std::size_t at) { return test(code[at]); });
    };
    structure.phases.push_back(
        {.from_site = static_cast<std::uint32_t>(region.from_site),
         .to_site = static_cast<std::uint32_t>(region.to_site),
         .kind = activity,
         .name = std::move(name),
         .issues_mma = holds(gives_mma_role),
         .issues_loads = holds(issues_async_load),
         .tensor_memory = {.issues_mma = holds(is_tensor_memory_mma),
                           .reads = holds(reads_tensor_memory),
                           .is_softmax = has_tensor_memory && activity == PhaseKind::softmax}});
    if (kind != ProbeKind::pipeline) continue;
    PhaseFacts& facts = structure.phases.back().facts;
    facts = gather_facts(code, flow, copies, values, region,
                         structure.sites[region.from_site].instruction, activity);
    facts.from_call_offset = call_offset(region.from_site);
    facts.to_call_offset = call_offset(region.to_site);
  }
  return structure;
}

}  // namespace tuner::tracer::nvidia
