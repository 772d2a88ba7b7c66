#include "tracer/model/control_flow.hpp"

#include <utility>

namespace tuner::tracer {

ControlFlow::ControlFlow(std::size_t size, const std::function<Exits(std::size_t)>& exits_of)
    : steps_(size) {
  std::vector<std::size_t> unvisited;
  if (size > 0) unvisited.push_back(0);
  while (!unvisited.empty()) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    Step& step = steps_[at];
    if (std::exchange(step.reachable, true)) continue;

    Exits exits = exits_of(at);
    step.falls_through = exits.falls_through;
    step.jump = exits.jump;
    step.successors = exits.jump ? std::vector{*exits.jump} : std::move(exits.table);
    for (const std::size_t target : step.successors) steps_[target].is_jump_target = true;
    if (exits.falls_through) step.successors.insert(step.successors.begin(), at + 1);
    for (const std::size_t next : step.successors) {
      steps_[next].predecessors.push_back(at);
      unvisited.push_back(next);
    }
  }
}

std::vector<bool> ControlFlow::leads_to(const std::function<bool(std::size_t)>& is_goal) const {
  std::vector<bool> leads(size());
  std::vector<std::size_t> unvisited;
  for (std::size_t at = 0; at < size(); ++at) {
    if (is_goal(at)) unvisited.push_back(at);
  }
  while (!unvisited.empty()) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    if (leads[at]) continue;
    leads[at] = true;
    unvisited.insert(unvisited.end(), predecessors(at).begin(), predecessors(at).end());
  }
  return leads;
}

}  // namespace tuner::tracer
