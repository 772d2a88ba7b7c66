#include "tracer/analysis/structure.hpp"

#include <algorithm>
#include <optional>
#include <utility>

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
        leads_to_product_(flow.leads_to(code, Operation::tensor_product)),
        leads_to_load_(flow.leads_to(code, Operation::bulk_load)) {}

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

}  // namespace

Structure analyse_structure(const Code& code, const ControlFlow& flow) {
  const std::vector<MbarrierWait> waits = find_mbarrier_waits(code, flow);
  Structure structure;
  structure.sites = find_sites(code, flow, waits);
  structure.stretches = find_stretches(flow, structure.sites);
  const PhaseNamer namer(code, flow, waits);
  for (const Stretch& stretch : structure.stretches) {
    auto [kind, name] = namer.name(stretch);
    structure.phases.push_back({static_cast<std::uint32_t>(stretch.from_site),
                                static_cast<std::uint32_t>(stretch.to_site), kind,
                                std::move(name)});
  }
  return structure;
}

}  // namespace tuner::tracer
