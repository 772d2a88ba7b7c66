#include "tracer/amd/splice/splicer.hpp"

#include <fmt/core.h>

#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "tracer/amd/splice/probes.hpp"
#include "tracer/amd/splice/verifier.hpp"

namespace tuner::tracer::amd {
namespace {

std::vector<std::size_t> resolve(const Body& body, const std::vector<SiteRequest>& requests) {
  std::vector<std::size_t> sites;
  for (const SiteRequest& request : requests) {
    const auto* offset = std::get_if<std::uint64_t>(&request);
    if (offset == nullptr) throw InputError("on AMD's targets, a site is an offset, not a line");
    const auto at = index_at(body.code, static_cast<std::int64_t>(*offset));
    if (!at || !body.flow.reachable(*at)) {
      throw InputError(fmt::format("its own body has no instruction at {:#x}", *offset));
    }
    sites.push_back(*at);
  }
  return sites;
}

/// Returns the occupancy in waves as limited by VGPRs alone.
std::uint32_t waves_on_unit(const Target& target, const Descriptor& descriptor) {
  const bool has_four = target.generation == 9 || descriptor.get(field::spans_two_units) != 0;
  return (has_four ? 4 : 2) *
         target.waves_on_simd(descriptor.allocated_vectors(target), descriptor.lanes());
}

ProbedBinary probe(const CodeObject& object, const Body& body, const RingLayout& rings,
                   const SpliceOptions& options) {
  if (rings.shape.lanes != body.lanes()) throw std::logic_error("the rings are for other waves");
  if (!options.values.empty()) throw InputError("values are recorded only on NVIDIA GPUs");
  const Plan plan = plan_splice(body, options.kind, rings.shape, resolve(body, options.sites));
  ProbedBinary probed;
  probed.resident_warps = {waves_on_unit(body.target, body.kernel.descriptor),
                           waves_on_unit(body.target, plan.kernel.descriptor)};
  const std::uint32_t needed = std::max(options.warps_to_hold, rings.shape.warps_per_block());
  if (probed.resident_warps.after < std::min(needed, probed.resident_warps.before)) {
    throw InputError("with the registers that probes need, its blocks would no longer fit");
  }

  std::vector<Insertion> insertions;
  insertions.reserve(plan.sites.size());
  for (std::uint32_t site = 0; site < plan.sites.size(); ++site) {
    insertions.push_back({plan.sites[site].site, write_probe(body, plan, rings, site)});
  }
  LaidOutCode laid_out = lay_out(body, insertions, {object.free_address(), options.home});
  probed.binary = object.with_code(plan.kernel, laid_out.code);
  if (const auto fault = verify(body, CodeObject(probed.binary), laid_out.inserted, options.home)) {
    throw InputError("the verifier rejects its probes: " + *fault);
  }
  probed.kernel = body.kernel.name;
  probed.original_sha256 = sha256(object.elf().bytes());
  probed.amd_target = body.target.name;
  probed.table = plan.table;
  probed.rings = rings;
  probed.listing = listing_of(body.code);
  probed.inserted = std::move(laid_out.inserted);
  probed.preserved_percent =
      100 - 100 * static_cast<double>(laid_out.changed) / static_cast<double>(body.code.size());
  probed.registers_added = plan.kernel.vectors - body.kernel.vectors;
  return probed;
}

}  // namespace

std::variant<ProbedBinary, Refusal> splice(const CodeObject& object, const std::string& kernel,
                                           const RingLayout& rings, const SpliceOptions& options) {
  const Kernel* found = object.find_kernel(kernel);
  if (found == nullptr) return Refusal{"the binary has no such kernel"};
  try {
    return probe(object, Body(object, *found), rings, options);
  } catch (const InputError& error) {
    return Refusal{error.what()};
  }
}

}  // namespace tuner::tracer::amd
