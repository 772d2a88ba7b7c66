#pragma once

#include <set>
#include <vector>

#include "tracer/model/control_flow.hpp"

namespace tuner::tracer {

/// Solves `set[at] = generated[at] | (successors' sets & ~killed[at])`.
template <class Set>
std::vector<Set> flow_backward(const ControlFlow& flow, std::vector<Set> generated,
                               const std::vector<Set>& killed) {
  std::set<std::size_t, std::greater<>> stale;
  const auto update = [&](std::size_t at) {
    const Set before = generated[at];
    for (const std::size_t next : flow.successors(at)) {
      generated[at] |= generated[next] & ~killed[at];
    }
    return generated[at] != before;
  };
  // One sweep settles all forward edges. Only the sources of backward branches are revisited.
  for (std::size_t at = flow.size(); at-- > 0;) {
    update(at);
    for (const std::size_t earlier : flow.predecessors(at)) {
      if (earlier > at) stale.insert(earlier);
    }
  }
  while (!stale.empty()) {
    const std::size_t at = stale.extract(stale.begin()).value();
    if (update(at)) stale.insert(flow.predecessors(at).begin(), flow.predecessors(at).end());
  }
  return generated;
}

}  // namespace tuner::tracer
