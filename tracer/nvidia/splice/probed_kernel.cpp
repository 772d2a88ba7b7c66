#include "tracer/nvidia/splice/probed_kernel.hpp"

#include <algorithm>

namespace tuner::tracer::nvidia {

Listing listing_of(const Code& code, SourceMap source) {
  Listing listing{{}, instruction_bytes, std::move(source)};
  for (const Instruction& instruction : code) listing.instructions.push_back(text_of(instruction));
  return listing;
}

ProbedBinary to_probed_binary(const ProbedKernel& kernel) {
  const SplicePlan& plan = *kernel.plan;
  const std::uint32_t registers = plan.kernel.register_count;
  return {
      .binary = kernel.spliced.cubin,
      .kernel = plan.kernel.name,
      .original_sha256 = kernel.original_sha256,
      .amd_target = "",
      .table = plan.table,
      .rings = kernel.rings,
      .listing = listing_of(plan.code, plan.source),
      .inserted = kernel.spliced.inserted,
      .preserved_percent = kernel.spliced.preserved_percent,
      .registers_added = plan.registers_added,
      .sites_dropped = plan.sites_dropped,
      .resident_warps = {resident_warps(plan.architecture, registers - plan.registers_added),
                         resident_warps(plan.architecture, registers)},
      .triggers_dependents = std::ranges::count(plan.code, "PREEXIT", &Instruction::mnemonic) != 0};
}

std::variant<ProbedBinary, Refusal> to_probed_binary(
    const std::variant<ProbedKernel, Refusal>& result) {
  if (const auto* refusal = std::get_if<Refusal>(&result)) return *refusal;
  return to_probed_binary(std::get<ProbedKernel>(result));
}

}  // namespace tuner::tracer::nvidia
