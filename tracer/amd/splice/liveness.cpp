#include "tracer/amd/splice/liveness.hpp"

#include "tracer/model/dataflow.hpp"

namespace tuner::tracer::amd {

std::uint32_t scalar_inputs_end(const Descriptor& descriptor) {
  // The 5 are the three block indices, the workgroup info word and the wave's scratch offset.
  return descriptor.get(field::user_scalars) + 5;
}

Liveness::Liveness(const Body& body)
    : touched(registers_from(0, scalar_inputs_end(body.kernel.descriptor)) |
              registers_from(place::vectors, 3)) {
  const Code& code = body.code;
  std::vector<Registers> read;
  std::vector<Registers> written;
  for (const Instruction& instruction : code) {
    read.push_back(instruction.reads);
    written.push_back(instruction.writes);
    touched |= instruction.reads | instruction.writes;
  }
  live = flow_backward(body.flow, std::move(read), written);

  // A vector write leaves inactive lanes unchanged. So it ends a live range only if the same lanes
  // are active at the read, and the read does not cross lanes.
  const Registers per_lane = registers_from(place::vectors, place::end - place::vectors);
  const Registers exec = registers_from(place::exec, 2);
  std::vector<Registers> lasting(code.size());
  for (std::size_t at = 0; at < code.size(); ++at) {
    if ((code[at].writes & exec).any()) lasting[at] = live[at] & per_lane;
    if (code[at].crosses_lanes()) lasting[at] |= code[at].reads & per_lane;
  }
  lasting = flow_backward(body.flow, std::move(lasting), std::vector<Registers>(code.size()));
  for (std::size_t at = 0; at < code.size(); ++at) live[at] |= lasting[at];
}

}  // namespace tuner::tracer::amd
