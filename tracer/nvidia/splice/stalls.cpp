#include <algorithm>
#include <ranges>
#include <set>

#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/isa/hazards.hpp"
#include "tracer/nvidia/splice/control_bits.hpp"
#include "tracer/nvidia/splice/probed_graph.hpp"

namespace tuner::tracer::nvidia {
namespace {

std::uint32_t stall_of(Word word) {
  return std::max(static_cast<std::uint32_t>(word.get(field::stall_cycles)), 1U);
}

class StallFitter {
 public:
  StallFitter(const SplicePlan& plan, const ProbedGraph& graph)
      : latency_(plan.architecture.latencies), nodes_(graph.nodes()), pause_(nodes_.size()) {
    for (const ProbedGraph::Node& node : nodes_) {
      stall_.push_back(stall_of(node.instruction->word));
    }
  }

  /// Returns, for each node, the stall of a NOP that must go in front of it, or 0.
  std::vector<std::uint32_t> fit() {
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      const std::uint32_t missing = cycles_missing(at);
      const bool follows_a_probe =
          nodes_[at].predecessors == std::vector{at - 1} && nodes_[at - 1].probe != nullptr;
      (follows_a_probe ? stall_[at - 1] : pause_[at]) += missing;
    }
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      if (Word* probe = nodes_[at].probe) *probe = sass::stall(*probe, stall_[at]);
    }
    return pause_;
  }

 private:
  std::uint32_t cycles_between(const ProbedGraph::Node& first,
                               const ProbedGraph::Node& second) const {
    if (first.probe == nullptr && second.probe == nullptr) return 0;
    const Word word = first.instruction->word;
    std::uint32_t cycles = cycles_needed(*first.instruction, *second.instruction, latency_);
    for (const Field kind : {field::write_scoreboard, field::read_scoreboard}) {
      const auto scoreboard = word.scoreboard(kind);
      if (scoreboard && second.instruction->word.waits_for(*scoreboard)) {
        cycles = std::max(cycles, latency_.scoreboard_to_wait);
      }
    }
    return cycles;
  }

  /// Walks back along every path until the longest latency has passed.
  std::uint32_t cycles_missing(std::size_t consumer) const {
    const ProbedGraph::Node& node = nodes_[consumer];
    const bool near_a_probe = node.probe != nullptr ||
                              node.instruction->operation == Operation::set_register_ceiling ||
                              (consumer > 0 && nodes_[consumer - 1].probe != nullptr);
    if (!near_a_probe) return 0;
    std::uint32_t missing = 0;
    for (std::set<std::pair<std::uint32_t, std::size_t>> unvisited{{0, consumer}};
         !unvisited.empty();) {
      const auto [since, later] = unvisited.extract(unvisited.begin()).value();
      for (const std::size_t at : nodes_[later].predecessors) {
        const std::uint32_t cycles = since + pause_[later] + stall_[at];
        missing = std::max(missing, std::max(cycles_between(nodes_[at], node), cycles) - cycles);
        if (cycles < Latencies::longest) unvisited.emplace(cycles, at);
      }
    }
    return missing;
  }

  Latencies latency_;
  const std::vector<ProbedGraph::Node>& nodes_;
  std::vector<std::uint32_t> stall_;
  std::vector<std::uint32_t> pause_;
};

}  // namespace

void fit_stalls(const SplicePlan& plan, const ControlFlow& flow, Insertions& insertions) {
  const ProbedGraph graph(plan, flow, insertions);
  const std::vector<std::uint32_t> pauses = StallFitter(plan, graph).fit();
  // The NOP goes before a probe's first instruction, or directly before a kernel instruction.
  for (std::size_t at = pauses.size(); at-- > 0;) {
    if (pauses[at] == 0) continue;
    const ProbedGraph::Node& node = graph.nodes()[at];
    std::vector<Word>& words = insertions[node.site];
    words.insert(node.probe != nullptr ? words.begin() : words.end(),
                 sass::stall(sass::nop(), pauses[at]));
  }
}

}  // namespace tuner::tracer::nvidia
