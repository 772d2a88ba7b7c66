#include "tracer/nvidia/analysis/sass_flow.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "platform/errors.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"

namespace tuner::tracer::nvidia {

ControlFlow flow_of(const Code& code) { return flow_entering(code, {}); }

std::vector<std::size_t> function_body(const Code& code, std::size_t entry) {
  std::set<std::size_t> body;
  for (std::vector unvisited{entry}; !unvisited.empty();) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    if (!body.insert(at).second) continue;
    std::ranges::copy(next_instructions(code, at), std::back_inserter(unvisited));
  }
  return {body.begin(), body.end()};
}

ControlFlow flow_entering(const Code& code, const std::vector<std::size_t>& calls) {
  std::map<std::size_t, std::vector<std::size_t>> targets;
  for (const std::size_t call : calls) {
    const auto entry = target_index(code, call);
    if (!entry) throw InputError("damaged cubin: a call has no target in its kernel");
    targets[call] = {*entry};
    for (const std::size_t at : function_body(code, *entry)) {
      if (code[at].operation == Operation::return_from_call) targets[at].push_back(call + 1);
    }
  }
  return {code.size(), [&](std::size_t at) {
            if (const auto found = targets.find(at); found != targets.end()) {
              return ControlFlow::Exits{.falls_through = code[at].operation != Operation::call &&
                                                         can_fall_through(code, at),
                                        .table = found->second};
            }
            ControlFlow::Exits exits{.falls_through = can_fall_through(code, at)};
            if (code[at].operation != Operation::branch) return exits;
            exits.table = jump_targets(code, at);
            if (exits.table.empty()) {
              throw InputError("damaged cubin: a branch has no target in its kernel");
            }
            if (!is_indirect(code[at])) exits.jump = target_index(code, at);
            return exits;
          }};
}

std::vector<bool> leads_to(const Code& code, const ControlFlow& flow, Operation operation) {
  return flow.leads_to([&](std::size_t at) { return code[at].operation == operation; });
}

}  // namespace tuner::tracer::nvidia
