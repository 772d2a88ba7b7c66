#include "tracer/capture/graph_cuts.hpp"

#include <algorithm>

namespace tuner::tracer {

GraphCuts::GraphCuts(std::vector<OrderedNode> nodes, Overlap overlap)
    : nodes_(std::move(nodes)), forbidden_(nodes_.size()) {
  // Most graphs end in one long chain, in which no two nodes are concurrent.
  std::size_t chain_start = nodes_.empty() ? 0 : nodes_.size() - 1;
  while (chain_start > 0 &&
         std::ranges::count(nodes_[chain_start].dependencies, chain_start - 1) != 0) {
    --chain_start;
  }
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    if (nodes_[node].may_wait && node < chain_start) forbid_after(node, last_concurrent_with(node));
    if (overlap == Overlap::given_up) continue;
    for (const std::size_t earlier : nodes_[node].overlapped) forbid_after(earlier, node);
  }
}

void GraphCuts::forbid_after(std::size_t earlier, std::size_t last_cut) {
  for (std::size_t cut = earlier + 1; cut <= last_cut; ++cut) forbidden_[cut] = true;
}

std::size_t GraphCuts::last_concurrent_with(std::size_t node) const {
  std::vector<bool> follows(nodes_.size());
  follows[node] = true;
  std::size_t last = node;
  for (std::size_t later = node + 1; later < nodes_.size(); ++later) {
    follows[later] = std::ranges::any_of(nodes_[later].dependencies,
                                         [&](std::size_t each) -> bool { return follows[each]; });
    if (!follows[later]) last = later;
  }
  return last;
}

std::optional<std::size_t> GraphCuts::cut_for(std::size_t node) const {
  std::size_t cut = node;
  while (!allows(cut)) --cut;  // The first cut is always allowed.
  const bool has_inputs =
      std::ranges::all_of(nodes_[node].dependencies, [&](std::size_t each) { return each < cut; });
  return has_inputs ? std::optional(cut) : std::nullopt;
}

}  // namespace tuner::tracer
