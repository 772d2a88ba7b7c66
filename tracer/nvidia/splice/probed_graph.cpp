#include "tracer/nvidia/splice/probed_graph.hpp"

#include "tracer/nvidia/isa/probe_reader.hpp"

namespace tuner::tracer::nvidia {

ProbedGraph::ProbedGraph(const SplicePlan& plan, const ControlFlow& flow, Insertions& insertions) {
  for (const auto& [site, words] : insertions) {
    for (const Word word : words) {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the encoder makes nothing else.
      probes_.push_back(read_probe_instruction(word, plan.architecture.sm_version).value());
    }
  }
  std::vector<std::size_t> landing;
  auto next = insertions.begin();
  const Instruction* probe = probes_.data();
  const auto add_probes_up_to = [&](Site last) {
    for (; next != insertions.end() && next->first <= last; ++next) {
      for (Word& word : next->second) nodes_.push_back({probe++, next->first, &word, {}, {}});
    }
  };
  for (std::size_t at = 0; at < plan.code.size(); ++at) {
    add_probes_up_to({at, Site::Arrivals::from_above});
    landing.push_back(nodes_.size());
    add_probes_up_to({at, Site::Arrivals::exiting});
    const bool exits = insertions.contains({at, Site::Arrivals::exiting});
    nodes_.push_back({&plan.code[at],
                      {at, exits ? Site::Arrivals::exiting : Site::Arrivals::all},
                      nullptr,
                      {},
                      {}});
  }
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const std::size_t at = nodes_[index].site.instruction;
    if (nodes_[index].probe != nullptr || flow.falls_through(at)) link(index, index + 1);
    if (nodes_[index].probe != nullptr) continue;
    for (const std::size_t target : flow.successors(at)) {
      if (is_jump(flow, at, target)) link(index, landing[target]);
    }
  }
}

void ProbedGraph::link(std::size_t from, std::size_t to) {
  nodes_[from].successors.push_back(to);
  nodes_[to].predecessors.push_back(from);
}

}  // namespace tuner::tracer::nvidia
