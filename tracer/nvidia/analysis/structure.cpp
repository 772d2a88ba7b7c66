#include "tracer/nvidia/analysis/structure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "tracer/nvidia/analysis/mbarrier_waits.hpp"
#include "tracer/nvidia/analysis/phase_facts.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Naming = std::pair<PhaseKind, std::string>;

/// "ss" reads both operands from shared memory; "rs" has A in registers. In attention these are the
/// QK and the PV GEMM.
std::string mma_name(const Instruction& mma) {
  const std::string& operands = mma.operands;
  return operands.compare(operands.find(',') + 1, 2, " R") == 0 ? "mma-rs" : "mma-ss";
}

bool is_mma(Operation operation) {
  return operation == Operation::async_mma || operation == Operation::warp_mma ||
         operation == Operation::tensor_memory_mma;
}

class PhaseNamer {
 public:
  PhaseNamer(const Code& code, const ControlFlow& flow, const std::vector<MbarrierWait>& waits)
      : code_(code),
        waits_(waits),
        has_mma_(std::ranges::any_of(code, is_mma, &Instruction::operation)),
        leads_to_mma_(leads_to(code, flow, Operation::async_mma)),
        leads_to_load_(leads_to(code, flow, Operation::bulk_load)) {}

  Naming name(const Region& region) const {
    const auto find = [&](Operation operation) -> std::optional<std::size_t> {
      const auto found = std::ranges::find(region.instructions, operation,
                                           [&](std::size_t at) { return code_[at].operation; });
      return found == region.instructions.end() ? std::nullopt : std::optional(*found);
    };
    for (const MbarrierWait& wait : waits_) {
      if (std::ranges::binary_search(region.instructions, wait.first_branch)) return name(wait);
    }
    using enum PhaseKind;
    if (find(Operation::dependency_wait)) return {dependency_wait, plain_name(dependency_wait)};
    if (find(Operation::barrier_wait)) return {barrier_wait, "wait barrier"};
    if (const auto at = find(Operation::tensor_wait)) return {tensor_wait, "wait " + awaited(*at)};
    if (find(Operation::counted_wait)) return {copy_wait, "wait own copies"};
    if (const auto at = find(Operation::async_mma)) {
      return {tensor_issue, "issue " + mma_name(code_[*at])};
    }
    if (find(Operation::bulk_load)) return {load_issue, "issue loads"};
    if (is_softmax(region)) return {softmax, "softmax"};
    const bool loads = find(Operation::global_load).has_value();
    if (find(Operation::global_store) || find(Operation::bulk_store)) {
      return {memory, loads ? "load and store" : "store"};
    }
    if (loads) return {memory, "load"};
    return {math, region.from_site == 0 ? "start" : "math"};
  }

 private:
  /// SiLU, GELU and tanh take a reciprocal for each exponential, and a softmax one for each row.
  bool is_softmax(const Region& region) const {
    const auto count = [&](std::string_view mnemonic) {
      return std::ranges::count_if(region.instructions, [&](std::size_t at) {
        return code_[at].mnemonic.starts_with(mnemonic);
      });
    };
    return has_mma_ && count("MUFU.EX2") > 2 * count("MUFU.RCP");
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
  const std::vector<MbarrierWait>& waits_;
  bool has_mma_;
  std::vector<bool> leads_to_mma_;
  std::vector<bool> leads_to_load_;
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
  const std::vector<MbarrierWait> waits = find_mbarrier_waits(code, flow);
  Structure structure;
  structure.sites = std::move(sites);
  structure.regions = find_regions(flow, structure.sites);
  const PhaseNamer namer(code, flow, waits);
  LowestValues values(code, flow);
  const Naming unmarked{PhaseKind::mixed, kind == ProbeKind::memory ? "between accesses" : "run"};
  for (const Region& region : structure.regions) {
    auto [activity, name] = marks_phases(kind) ? namer.name(region) : unmarked;
    if (const auto label = label_of(region, labels)) {
      name = is_wait(activity) ? fmt::format("{}: {}", *label, name) : *label;
    }
    const auto holds = [&](Operation operation) {
      return std::ranges::any_of(region.instructions,
                                 [&](std::size_t at) { return code[at].operation == operation; });
    };
    structure.phases.push_back({.from_site = static_cast<std::uint32_t>(region.from_site),
                                .to_site = static_cast<std::uint32_t>(region.to_site),
                                .kind = activity,
                                .name = std::move(name),
                                .issues_mma = holds(Operation::async_mma),
                                .issues_loads = holds(Operation::bulk_load)});
    if (kind == ProbeKind::pipeline) {
      structure.phases.back().facts = gather_facts(
          code, flow, values, region, structure.sites[region.from_site].instruction, activity);
    }
  }
  return structure;
}

}  // namespace tuner::tracer::nvidia
