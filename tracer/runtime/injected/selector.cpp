#include "tracer/runtime/injected/selector.hpp"

namespace tuner::tracer {

protocol::GpuIdentity current_gpu() {
  return protocol::identify_gpu(device_name(), "sm_" + std::to_string(device_sm_version()),
                                device_card());
}

Selector::Known& Selector::identify(CUfunction handle) {
  const std::pair key(current_context(), handle);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const LoadedKernel kernel = binaries_.identify(handle);
  return known_[key] = {kernel, kernel.cubin ? std::hash<Bytes>()(*kernel.cubin) : 0, true};
}

protocol::Decision Selector::offer(Known& known) const {
  if (!known.may_be_wanted) return {};
  const auto decision = protocol::ask<protocol::Decision>(
      channel_, protocol::Offer{known.kernel.name, known.binary_hash});
  known.may_be_wanted = decision.ask_again;
  return decision;
}

std::optional<ProbedFunction> Selector::request(const ObservedLaunch& launch,
                                                const Bytes& parameters,
                                                const BufferSlot& slot) const {
  try {
    if (!launch.kernel.cubin) {
      throw std::runtime_error("no single binary can be tied to the launch");
    }
    const RecordBuffer& buffer = slot.pending.buffer->records;
    const RingLayout rings = buffer.lay_out(launch, slot.index, slot.count);
    const auto probed = protocol::ask<protocol::Probed>(
        channel_, protocol::SpliceRequest{
                      .kernel = launch.kernel.name,
                      .cubin = *launch.kernel.cubin,
                      .rings = rings,
                      .warps_to_hold = warps_to_hold(launch),
                      .parameters = parameters,
                      .gpu = current_gpu(),
                      .sm_count = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                      .in_graph = slot.in_graph,
                      .is_ahead = slot.is_ahead});
    if (probed.cubin.empty()) return std::nullopt;
    ProbedFunction probed_function(launch, probed.cubin);
    buffer.clear(probed.rings, slot.stream);
    slot.pending.triggers_dependents = probed.triggers_dependents;
    slot.pending.launches.push_back(
        {probed.launch, Ending::finished, {}, probed_function.occupancy_lost_percent()});
    return probed_function;
  } catch (const std::runtime_error& error) {
    refuse(launch.kernel, error.what());
    return std::nullopt;
  }
}

void Selector::refuse(const LoadedKernel& kernel, const std::string& reason) const {
  protocol::send(channel_, protocol::Refused{kernel.name, reason});
}

}  // namespace tuner::tracer
