#include "tracer/analysis/structure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "tracer/analysis/mbarrier_waits.hpp"
#include "tracer/analysis/phase_facts.hpp"

namespace tuner::tracer {
namespace {

using Naming = std::pair<PhaseKind, std::string>;

/// "ss" reads both operands from shared memory; "rs" has A in registers. In attention these are
/// the Q K and the P V product.
std::string product_name(const Instruction& product) {
  const std::string& operands = product.operands;
  return operands.compare(operands.find(',') + 1, 2, " R") == 0 ? "mma-rs" : "mma-ss";
}

class PhaseNamer {
 public:
  PhaseNamer(const Code& code, const ControlFlow& flow, const std::vector<MbarrierWait>& waits)
      : code_(code),
        waits_(waits),
        leads_to_product_(leads_to(code, flow, Operation::tensor_product)),
        leads_to_load_(leads_to(code, flow, Operation::bulk_load)) {}

  Naming name(const Stretch& stretch) const {
    const auto find = [&](Operation operation) -> std::optional<std::size_t> {
      const auto found = std::ranges::find(stretch.instructions, operation,
                                           [&](std::size_t at) { return code_[at].operation; });
      return found == stretch.instructions.end() ? std::nullopt : std::optional(*found);
    };
    for (const MbarrierWait& wait : waits_) {
      if (std::ranges::binary_search(stretch.instructions, wait.first_branch)) return name(wait);
    }
    using enum PhaseKind;
    if (find(Operation::dependency_wait)) return {dependency_wait, plain_name(dependency_wait)};
    if (find(Operation::barrier_wait)) return {barrier_wait, "wait barrier"};
    if (const auto at = find(Operation::tensor_wait)) return {tensor_wait, "wait " + awaited(*at)};
    if (find(Operation::counted_wait)) return {copy_wait, "wait own copies"};
    if (const auto at = find(Operation::tensor_product)) {
      return {tensor_issue, "issue " + product_name(code_[*at])};
    }
    if (find(Operation::bulk_load)) return {load_issue, "issue loads"};
    if (find(Operation::exponential)) return {softmax, "softmax"};
    const bool loads = find(Operation::global_load).has_value();
    if (find(Operation::global_store) || find(Operation::bulk_store)) {
      return {memory, loads ? "load and store" : "store"};
    }
    if (loads) return {memory, "load"};
    return {math, stretch.from_site == 0 ? "start" : "math"};
  }

 private:
  // The two below follow the order of the listing, not the control flow. That can mislabel a phase
  // in unusual code, but never changes a time.

  Naming name(const MbarrierWait& wait) const {
    if (leads_to_load_[wait.end] && !leads_to_product_[wait.end]) {
      return {PhaseKind::buffer_wait, "wait free buffer"};
    }
    for (std::size_t at = wait.end; at < code_.size(); ++at) {
      const Operation operation = code_[at].operation;
      if (operation == Operation::tensor_product) {
        return {PhaseKind::data_wait, "wait data for " + product_name(code_[at])};
      }
      if (operation == Operation::branch || operation == Operation::exit) break;
    }
    return {PhaseKind::data_wait, "wait data"};
  }

  std::string awaited(std::size_t wait) const {
    std::uint32_t left_in_flight = last_number(code_[wait]);
    for (std::size_t at = wait; at-- > 0;) {
      if (closes_tensor_group(code_[at]) && left_in_flight-- == 0) return product_name(code_[at]);
    }
    return "mma";
  }

  const Code& code_;
  const std::vector<MbarrierWait>& waits_;
  std::vector<bool> leads_to_product_;
  std::vector<bool> leads_to_load_;
};

/// The label of more than half of the stretch.
std::optional<std::string> label_of(const Stretch& stretch,
                                    const std::vector<std::string>& labels) {
  if (labels.empty()) return std::nullopt;
  std::map<std::string_view, std::size_t> counts;
  for (const std::size_t at : stretch.instructions) {
    if (!labels[at].empty() && 2 * ++counts[labels[at]] > stretch.instructions.size()) {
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
  structure.stretches = find_stretches(flow, structure.sites);
  const PhaseNamer namer(code, flow, waits);
  LowestValues values(code, flow);
  const Naming unmarked{PhaseKind::mixed, kind == ProbeKind::memory ? "between accesses" : "run"};
  for (const Stretch& stretch : structure.stretches) {
    auto [activity, name] = marks_phases(kind) ? namer.name(stretch) : unmarked;
    if (const auto label = label_of(stretch, labels)) {
      name = is_wait(activity) ? fmt::format("{}: {}", *label, name) : *label;
    }
    const auto holds = [&](Operation operation) {
      return std::ranges::any_of(stretch.instructions,
                                 [&](std::size_t at) { return code[at].operation == operation; });
    };
    structure.phases.push_back({.from_site = static_cast<std::uint32_t>(stretch.from_site),
                                .to_site = static_cast<std::uint32_t>(stretch.to_site),
                                .kind = activity,
                                .name = std::move(name),
                                .issues_products = holds(Operation::tensor_product),
                                .issues_loads = holds(Operation::bulk_load)});
    if (kind == ProbeKind::pipeline) {
      structure.phases.back().facts = gather_facts(
          code, flow, values, stretch, structure.sites[stretch.from_site].instruction, activity);
    }
  }
  return structure;
}

}  // namespace tuner::tracer
