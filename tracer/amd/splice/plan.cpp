#include "tracer/amd/splice/plan.hpp"

#include "platform/errors.hpp"
#include "tracer/amd/splice/liveness.hpp"
#include "tracer/amd/splice/phases.hpp"

namespace tuner::tracer::amd {
namespace {

/// Returns the lowest aligned run of `count` free registers between `first` and `end`.
std::optional<std::uint32_t> lowest_free(const Registers& taken, std::uint32_t count,
                                         std::uint32_t first, std::uint32_t end) {
  for (std::uint32_t at = (first + count - 1) / count * count; at + count <= end; at += count) {
    if (!taken[at] && !taken[at + count - 1]) return at;
  }
  return std::nullopt;
}

Cursor place_cursor(Registers taken) {
  const auto take = [&](std::uint32_t count) {
    const auto first = lowest_free(taken, count, place::vectors, place::accumulators);
    if (!first) throw InputError("it leaves no four vector registers to spare");
    taken |= registers_from(*first, count);
    return *first - place::vectors;
  };
  return {take(2), take(1), take(1)};
}

ScratchSgprs choose_scratch_sgprs(const Body& body, const Liveness& liveness, std::size_t at) {
  const std::uint32_t first = scalar_inputs_end(body.kernel.descriptor);
  const std::uint32_t end = body.target.scalar_registers();
  if (const auto pair = lowest_free(liveness.touched, 2, first, end)) return {*pair};
  if (body.target.taints_scalars()) throw InputError("it leaves no two scalar registers to spare");
  // The probes of all instructions in a clause are placed before the clause.
  Registers busy;
  for (std::size_t each = body.anchors[at]; each <= at; ++each) busy |= liveness.live[each];
  if (const auto pair = lowest_free(busy, 2, first, end)) {
    return {*pair, ScratchSgprs::Availability::dead};
  }
  return {end - 2, ScratchSgprs::Availability::saved};
}

void grant_registers(const Target& target, Plan& plan) {
  Kernel& kernel = plan.kernel;
  Descriptor& descriptor = kernel.descriptor;
  const auto raise = [&](Descriptor::Field steps, std::uint32_t count, std::uint32_t step) {
    descriptor.set(steps, std::max(descriptor.get(steps), (count - 1) / step));
  };
  const Cursor& cursor = plan.cursor;
  std::uint32_t vectors =
      std::max({cursor.address_pair + 1, cursor.bytes_written, cursor.words}) + 1;
  if (target.has_unified_file()) {
    const std::uint32_t accumulators = kernel.accumulators.value_or(
        descriptor.allocated_vectors(target) - descriptor.granted_vectors(target));
    raise(field::accumulator_offset, vectors, 4);
    vectors = (descriptor.get(field::accumulator_offset) + 1) * 4 + accumulators;
  }
  raise(field::vector_steps, vectors, target.counting_step(descriptor.lanes()));
  kernel.vectors = std::max(kernel.vectors, vectors);

  std::uint32_t scalars = 0;
  for (const SitePlan& site : plan.sites) scalars = std::max(scalars, site.scratch_sgprs.pair + 2);
  scalars += target.reserved_scalars();
  if (target.generation == 9) raise(field::scalar_steps, scalars, 8);
  kernel.scalars = std::max(kernel.scalars, scalars);
}

/// A wave finds its ring from its block and thread indices, so any that are off must be enabled.
void ask_for_indices(const Target& target, const LaunchShape& shape, Descriptor& descriptor) {
  const std::uint32_t own_axes = descriptor.get(field::block_axes);
  std::uint32_t axes = own_axes;
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    if (shape.grid.at(axis) > 1) axes |= 1U << axis;
    if (shape.block.at(axis) > 1 && axis > descriptor.get(field::last_thread_axis)) {
      descriptor.set(field::last_thread_axis, axis);
    }
  }
  // On gfx12, y and z share TTMP7, which probes cannot write. A kernel without z reads it unmasked.
  if (target.has_block_in_trap_registers() && own_axes / 2 == 1 && axes / 2 == 3) {
    throw InputError("its grid has a third dimension that it does not read");
  }
  descriptor.set(field::block_axes, axes);
}

ProbeTable make_table(const Body& body, ProbeKind kind, const std::vector<SitePlan>& plans,
                      std::vector<Phase> phases) {
  ProbeTable table;
  table.kind = kind;
  table.lanes = body.lanes();
  table.lane_words_apart = true;
  table.clock_bits = body.target.clock_bits();
  table.phases = std::move(phases);
  for (std::uint32_t number = 0; number < plans.size(); ++number) {
    const auto& [site, scratch_sgprs, access] = plans[number];
    const Instruction& instruction = body.code[site.instruction];
    table.site_offsets.push_back(instruction.offset);
    table.records.push_back(
        {number, record_word::first_stamp, site.arrivals == Site::Arrivals::exiting, {}});
    table.accesses.emplace_back();
    if (access) table.accesses.back() = {instruction.mnemonic, access->shape, number};
  }
  for (std::uint32_t index = 0; index < table.phases.size(); ++index) {
    const Phase& phase = table.phases[index];
    table.records[phase.to_site].paths.push_back(
        {phase.from_site + 1, {{index, record_word::first_stamp}}});
  }
  return table;
}

}  // namespace

std::vector<std::uint32_t> system_scalars(const Target& target, const Descriptor& descriptor) {
  const std::uint32_t present = descriptor.get(field::block_axes) |
                                descriptor.get(field::has_block_info) << 3 |
                                descriptor.get(field::has_private_segment) << 4;
  std::vector<std::uint32_t> words;
  for (std::uint32_t word = 0; word < 5 && !target.has_block_in_trap_registers(); ++word) {
    if ((present >> word & 1) != 0) words.push_back(word);
  }
  return words;
}

Plan plan_splice(const Body& body, ProbeKind kind, const LaunchShape& shape,
                 const std::vector<std::size_t>& requested_sites) {
  if (kind == ProbeKind::diagnostic) throw InputError("AMD's targets have no diagnostic probes");
  const Liveness liveness(body);
  Plan plan{body.kernel, place_cursor(liveness.touched), {}, {}};
  const std::vector<Site> sites = find_sites(body, kind, requested_sites);
  for (const Site site : sites) {
    const bool captures = kind == ProbeKind::memory && site.arrivals == Site::Arrivals::all;
    plan.sites.push_back({site, choose_scratch_sgprs(body, liveness, site.instruction),
                          captures ? memory_access(body, site.instruction) : std::nullopt});
  }
  grant_registers(body.target, plan);
  ask_for_indices(body.target, shape, plan.kernel.descriptor);
  plan.table = make_table(body, kind, plan.sites, find_phases(body, kind, sites));
  return plan;
}

}  // namespace tuner::tracer::amd
