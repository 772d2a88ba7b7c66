#include "tracer/nvidia/analysis/sass_flow.hpp"

#include "platform/errors.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"

namespace tuner::tracer::nvidia {

ControlFlow flow_of(const Code& code) {
  return {code.size(), [&](std::size_t at) {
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
