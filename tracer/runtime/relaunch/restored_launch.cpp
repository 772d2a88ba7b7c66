#include "tracer/runtime/relaunch/restored_launch.hpp"

#include <array>

#include "tracer/nvidia/binary/module_data.hpp"
#include "tracer/runtime/cuda/launch_attributes.hpp"
#include "tracer/runtime/cuda/probed_function.hpp"

namespace tuner::tracer {

RestoredLaunch::RestoredLaunch(const CaptureFolder& folder)
    : folder_(folder), capture_(folder.capture()) {
  const Module module(with_globals_at(nvidia::Cubin(capture_.cubin), capture_.globals));
  function_ = module.function(capture_.kernel);
  set_attributes(function_, capture_.launch.function_attributes);
  if (const auto& policy = capture_.launch.attributes.access_policy) {
    TUNER_CUDA(cuCtxSetLimit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE, policy->persisting_l2_bytes);
  }
  for (const auto& [name, bytes] : capture_.constants) {
    stream_.write(address_of(module.handle(), name), bytes);
  }
  for (const CapturedBuffer& buffer : capture_.buffers) {
    write(buffer);
    if (!buffer.may_change) continue;
    const DeviceMemory& copy = changing_.emplace_back(&buffer, buffer.range.bytes).second;
    TUNER_CUDA(cuMemcpyAsync, copy.address(), buffer.range.address, copy.bytes(), stream_.handle());
  }
}

void RestoredLaunch::write(const CapturedBuffer& buffer) const {
  for (const AddressRange chunk : buffer.range.chunks()) {
    stream_.write(chunk.address, folder_.contents(buffer, buffer.before, chunk));
  }
}

double RestoredLaunch::launch() const {
  const LaunchSettings& settings = capture_.launch;
  std::vector<CUlaunchAttribute> attributes = driver_attributes(settings);
  const CUlaunchConfig config{settings.grid[0],      settings.grid[1],
                              settings.grid[2],      settings.block[0],
                              settings.block[1],     settings.block[2],
                              settings.shared_bytes, stream_.handle(),
                              attributes.data(),     static_cast<unsigned>(attributes.size())};
  Bytes parameters = capture_.parameters;
  std::vector<void*> arguments;
  arguments.reserve(capture_.arguments.size());
  for (const AddressRange argument : capture_.arguments) {
    arguments.push_back(&parameters[argument.address]);
  }
  const Event start;
  const Event stop;
  for (const auto& [buffer, copy] : changing_) {
    TUNER_CUDA(cuMemcpyAsync, buffer->range.address, copy.address(), copy.bytes(),
               stream_.handle());
  }
  start.record(stream_.handle());
  TUNER_CUDA(cuLaunchKernelEx, &config, function_, arguments.data(), nullptr);
  stop.record(stream_.handle());
  require_success(TUNER_CUDA_STATUS(cuStreamSynchronize, stream_.handle()), "the launch");
  return stop.microseconds_since(start);
}

RelaunchResult RestoredLaunch::run(int runs, bool compare) const {
  std::vector<std::pair<AddressRange, Agreement>> agreements;
  for (const auto& [buffer, copy] : changing_) {
    if (!compare) break;
    agreements.emplace_back(buffer->range,
                            Agreement(folder_.contents(*buffer, buffer->before, buffer->range),
                                      folder_.contents(*buffer, buffer->after, buffer->range)));
  }
  RelaunchResult result{device_name(), {}, {}};
  for (int run = 0; run < runs; ++run) {
    result.microseconds.push_back(launch());
    for (auto& [range, agreement] : agreements) {
      Bytes bytes(range.bytes, '\0');
      stream_.read(range.address, bytes);
      agreement.add_run(std::move(bytes));
    }
  }
  for (const auto& [range, agreement] : agreements) result.add(range.address, agreement);
  return result;
}

}  // namespace tuner::tracer
