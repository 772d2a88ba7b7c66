#include <set>
#include <utility>

#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/isa/hazards.hpp"
#include "tracer/nvidia/splice/control_bits.hpp"
#include "tracer/nvidia/splice/probed_graph.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// Returns whether `into` grew.
bool merge(Registers& into, const Registers& more) {
  const bool grows = (more.general & ~into.general).any() || (more.uniform & ~into.uniform).any();
  into.general |= more.general;
  into.uniform |= more.uniform;
  return grows;
}

/// The registers of the probes' slow instructions that may not have finished.
struct Unfinished {
  Registers reading;
  Registers writing;
};

bool must_wait(const SplicePlan& plan, const ProbedGraph::Node& node,
               const Unfinished& unfinished) {
  const Instruction& instruction = *node.instruction;
  Registers written = instruction.writes;
  switch (instruction.operation) {
    case Operation::call:              // The callee may save and restore any register.
    case Operation::collective_begin:  // No NOP may be inserted inside the collective.
      written = {RegisterSet().set(), RegisterSet().set(), {}};
      break;
    case Operation::tensor_begin:
    case Operation::set_register_ceiling:
      written.general |= plan.use[node.site.instruction].touched;
      break;
    default:
      break;
  }
  return overlap(written, unfinished.reading) || overlap(written, unfinished.writing) ||
         overlap(instruction.reads, unfinished.writing);
}

void add_own_registers(const SplicePlan& plan, const ProbedGraph::Node& node,
                       Unfinished& unfinished) {
  const LateUse use =
      node.probe != nullptr ? late_use(*node.instruction, plan.architecture) : LateUse::none;
  if (use == LateUse::none) return;
  merge(unfinished.reading, node.instruction->reads);
  merge(unfinished.writing, node.instruction->writes);
  *node.probe = node.probe->with(
      use == LateUse::reads ? field::read_scoreboard : field::write_scoreboard, plan.scoreboard);
}

/// Gives the slow instructions their scoreboard, and returns the nodes that must wait for it.
std::set<std::size_t> find_waits(const SplicePlan& plan,
                                 const std::vector<ProbedGraph::Node>& nodes) {
  std::vector<Unfinished> before(nodes.size());
  std::set<std::size_t> waiting;
  std::set<std::size_t> stale;
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    if (nodes[at].probe != nullptr) stale.insert(at);
  }
  while (!stale.empty()) {
    const std::size_t at = stale.extract(stale.begin()).value();
    const ProbedGraph::Node& node = nodes[at];
    Unfinished after = before[at];
    if (node.instruction->word.waits_for(plan.scoreboard)) after = {};
    if (must_wait(plan, node, after)) waiting.insert(at);
    if (waiting.contains(at)) after = {};
    add_own_registers(plan, node, after);
    for (const std::size_t next : node.successors) {
      if (merge(before[next].reading, after.reading)) stale.insert(next);
      if (merge(before[next].writing, after.writing)) stale.insert(next);
    }
  }
  return waiting;
}

}  // namespace

void add_waits(const SplicePlan& plan, const ControlFlow& flow, Insertions& insertions) {
  const ProbedGraph graph(plan, flow, insertions);
  const std::vector<ProbedGraph::Node>& nodes = graph.nodes();
  const std::set<std::size_t> waiting = find_waits(plan, nodes);
  for (const std::size_t at : waiting) {
    if (Word* probe = nodes[at].probe) *probe = sass::wait_for(*probe, plan.scoreboard);
  }
  // NOPs are inserted last, since inserting invalidates the nodes' pointers to probe words.
  for (const std::size_t at : waiting) {
    if (nodes[at].probe != nullptr) continue;
    insertions[nodes[at].site].push_back(sass::wait_for(sass::nop(), plan.scoreboard));
  }
}

}  // namespace tuner::tracer::nvidia
