#include "tracer/amd/splice/phases.hpp"

#include <charconv>
#include <set>

#include "tracer/amd/splice/accesses.hpp"
#include "tracer/model/regions.hpp"

namespace tuner::tracer::amd {
namespace {

using enum Site::Arrivals;

/// Waits or MMAs of one kind that are close together in straight-line code. Compilers wait for each
/// load just before its use, and with a site at every wait the probes would dominate the time.
struct Group {
  Operation operation;
  std::size_t first;
  std::size_t last;
};

bool is_near(const ControlFlow& flow, std::size_t first, std::size_t second) {
  if (second - first > shortest_phase_instructions) return false;
  for (std::size_t at = first; at < second; ++at) {
    if (!flow.continues_basic_block(at)) return false;
  }
  return true;
}

std::vector<Group> find_gpcs(const Body& body) {
  using enum Operation;
  std::vector<Group> groups;
  for (std::size_t at = 0; at < body.code.size(); ++at) {
    const Operation operation = body.code[at].operation;
    const bool is_marked = operation == barrier_wait || operation == memory_wait ||
                           operation == local_wait || operation == mma;
    if (!is_marked || !body.flow.reachable(at)) continue;
    Group* open =
        !groups.empty() && is_near(body.flow, groups.back().last, at) ? &groups.back() : nullptr;
    // A run of MMAs has LDS waits for its operands in between, which do not end the group.
    if (open != nullptr && open->operation == mma && operation == local_wait) continue;
    if (open != nullptr && open->operation == operation && operation != barrier_wait) {
      open->last = at;
    } else {
      groups.push_back({operation, at, at});
    }
  }
  return groups;
}

void mark_phases(const Body& body, std::set<Site>& sites) {
  const ControlFlow& flow = body.flow;
  const std::vector<Group> groups = find_gpcs(body);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const auto [operation, first, last] = groups[index];
    sites.insert({first, all});
    const bool runs_into_next =
        index + 1 < groups.size() && is_near(flow, last, groups[index + 1].first);
    if (runs_into_next || !flow.falls_through(last)) continue;
    sites.insert({last + 1, flow.is_jump_target(last + 1) ? from_above : all});
  }
  // Every loop needs a site. Inner loops come first, and their sites also serve the outer loops.
  for (std::size_t at = 0; at < flow.size(); ++at) {
    const std::size_t head = flow.jump(at).value_or(at);
    const auto inside = sites.lower_bound({head, all});
    if (head < at && (inside == sites.end() || inside->instruction > at)) sites.insert({head, all});
  }
}

/// Parses a mnemonic such as v_mfma_f32_16x16x4_4b_f32, in which 4b is the number of blocks.
std::uint64_t flops_of(const Instruction& mma) {
  const std::string& name = mma.mnemonic;
  const std::size_t cross = name.find('x');
  if (cross == std::string::npos) return 0;
  std::uint64_t flops = 2;
  const char* rest = &name[name.rfind('_', cross)];
  const auto factor = [&] {
    std::uint64_t number = 1;
    rest = std::from_chars(rest + 1, name.data() + name.size(), number).ptr;
    return number;
  };
  do {
    flops *= factor();
  } while (*rest == 'x');
  return *rest == '_' ? flops * factor() : flops;
}

std::pair<PhaseKind, const char*> classify(const std::set<Operation>& held, ProbeKind kind,
                                           bool is_first) {
  using enum PhaseKind;
  const bool loads = held.contains(Operation::global_load);
  if (!marks_phases(kind)) return {mixed, kind == ProbeKind::memory ? "between accesses" : "run"};
  if (held.contains(Operation::barrier_wait)) return {barrier_wait, "wait barrier"};
  if (held.contains(Operation::memory_wait)) return {copy_wait, "wait memory"};
  if (held.contains(Operation::mma)) return {tensor_issue, "issue mma"};
  if (held.contains(Operation::local_wait)) return {copy_wait, "wait LDS or constants"};
  if (held.contains(Operation::exponential)) return {softmax, "softmax"};
  if (held.contains(Operation::global_store)) return {memory, loads ? "load and store" : "store"};
  if (loads) return {memory, "load"};
  return {math, is_first ? "start" : "math"};
}

Phase phase_of(const Body& body, const Region& region, ProbeKind kind) {
  std::set<Operation> held;
  Phase phase;
  PhaseFacts facts;
  for (const std::size_t at : region.instructions) {
    const Instruction& instruction = body.code[at];
    held.insert(instruction.operation);
    if (instruction.operation == Operation::mma) facts.mma_flops += flops_of(instruction);
    if (facts.code.empty() || facts.code.back().end_offset != instruction.offset) {
      facts.code.push_back({instruction.offset, 0});
    }
    facts.code.back().end_offset = instruction.end();
  }
  facts.stores = held.contains(Operation::global_store);
  if (held.contains(Operation::barrier_wait)) {
    facts.awaits = {Barrier::Kind::named, 0};
    facts.arrivals = {{*facts.awaits}};
  }

  std::tie(phase.kind, phase.name) = classify(held, kind, region.from_site == 0);
  phase.from_site = static_cast<std::uint32_t>(region.from_site);
  phase.to_site = static_cast<std::uint32_t>(region.to_site);
  phase.issues_mma = held.contains(Operation::mma);
  phase.issues_loads = held.contains(Operation::global_load);
  if (kind == ProbeKind::pipeline) phase.facts = std::move(facts);
  return phase;
}

}  // namespace

std::vector<Site> find_sites(const Body& body, ProbeKind kind,
                             const std::vector<std::size_t>& requested) {
  std::set<Site> sites{{0, from_above}};
  for (const std::size_t at : requested) sites.insert({at, all});
  if (marks_phases(kind)) mark_phases(body, sites);
  for (std::size_t at = 0; at < body.code.size(); ++at) {
    if (!body.flow.reachable(at)) continue;
    if (body.code[at].operation == Operation::exit) sites.insert({at, exiting});
    if (kind == ProbeKind::memory && memory_access(body, at)) sites.insert({at, all});
  }
  return {sites.begin(), sites.end()};
}

std::vector<Phase> find_phases(const Body& body, ProbeKind kind, const std::vector<Site>& sites) {
  std::vector<Phase> phases;
  for (const Region& region : find_regions(body.flow, sites)) {
    phases.push_back(phase_of(body, region, kind));
  }
  return phases;
}

}  // namespace tuner::tracer::amd
