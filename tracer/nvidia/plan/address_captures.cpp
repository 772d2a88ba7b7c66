#include "tracer/nvidia/plan/address_captures.hpp"

#include <algorithm>

#include "tracer/nvidia/isa/hazards.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"

namespace tuner::tracer::nvidia {
namespace {

struct Captured {
  std::uint32_t site;
  std::uint64_t guard;
  Registers inputs;

  bool has_same_address(const Captured& other) const {
    return guard == other.guard && inputs.general == other.inputs.general &&
           inputs.uniform == other.inputs.uniform;
  }

  bool is_outdated_by(const Instruction& instruction) const {
    return overlap(inputs, instruction.writes) ||
           (inputs.predicate & instruction.writes.predicate).any() ||
           instruction.operation == Operation::exit || instruction.operation == Operation::call ||
           instruction.reconverges();
  }
};

}  // namespace

std::vector<std::optional<AccessForm>> plan_captures(const SplicePlan& plan,
                                                     const ControlFlow& flow,
                                                     const std::vector<Site>& sites) {
  std::vector<std::optional<AccessForm>> forms(sites.size());
  if (plan.table.kind != ProbeKind::memory) return forms;
  std::vector<Captured> current;
  std::size_t at = 0;
  for (std::uint32_t site = 0; site < sites.size(); ++site) {
    for (; at < sites[site].instruction; ++at) {
      std::erase_if(current, [&](const Captured& captured) {
        return !flow.continues_basic_block(at) || captured.is_outdated_by(plan.code[at]);
      });
    }
    const Instruction& instruction = plan.code[at];
    const auto access = memory_access(instruction);
    if (!access || site == 0 || sites[site].arrivals != Site::Arrivals::all) continue;
    forms[site] = {instruction.mnemonic, access->shape, site};
    if (access->shape.form != AccessShape::Form::lanes) continue;
    const Captured own{site, instruction.word.get(field::guard), access->inputs(instruction)};
    const auto same = std::ranges::find_if(
        current, [&](const Captured& captured) { return captured.has_same_address(own); });
    if (same == current.end()) {
      current.push_back(own);
    } else {
      forms[site] = {instruction.mnemonic, access->shape, same->site};
    }
  }
  return forms;
}

}  // namespace tuner::tracer::nvidia
