#include "harness/judge/sequence_runnable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/gpus/chip_maps.hpp"
#include "harness/job/worker_protocol.hpp"
#include "platform/errors.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"
#include "tracer/capture/tensor_maps.hpp"

namespace tuner::harness {
namespace {

const ChipMap& chip_map() {
  static const ChipMap map = [] {
    if (!std::filesystem::exists(worker_protocol::chip_file)) return ChipMap{};
    return map_for_kernels(parse_json(read_file(worker_protocol::chip_file)));
  }();
  return map;
}

std::vector<std::uint8_t> copy_of(std::span<const std::byte> bytes) {
  std::vector<std::uint8_t> copy(bytes.size());
  std::memcpy(copy.data(), bytes.data(), bytes.size());
  return copy;
}

}  // namespace

LoadedRecording::LoadedRecording(Recording given) : recording(std::move(given)) {
  for (Bytes& binary : std::exchange(recording.binaries, {})) {
    modules.push_back(runtime().load(std::move(binary)));
  }
}

SequenceRunnable::SequenceRunnable(const LoadedRecording& loaded, std::size_t case_index,
                                   const Buffers& buffers, std::uint64_t guard_bytes, Queue& queue)
    : loaded_(loaded), queue_(queue) {
  const LaunchSequence& sequence = loaded.recording.sequences.at(case_index);
  const auto add_buffer = [&](const std::string& name, DeviceAddress address) {
    if (addresses_.emplace(name, address).second) return;
    throw InputError(fmt::format("the scratch buffer's name {} is taken", clip(name, 100)));
  };
  for (const auto& [name, pointer] : buffers) {
    add_buffer(name, std::bit_cast<DeviceAddress>(pointer));
  }
  for (const Scratch& each : sequence.scratch) {
    scratch_.emplace_back(clip(each.name, 100), each.bytes, guard_bytes, queue.stream());
    add_buffer(each.name, scratch_.back().address());
  }
  for (const Variable& each : sequence.variables) {
    add_buffer(each.name, runtime().find_variable(module(each.binary), each.symbol));
  }
  for (const Step& step : sequence.steps) {
    steps_.push_back(std::visit([&](const auto& each) { return bind(each); }, step));
  }
}

const Runtime::Module& SequenceRunnable::module(std::size_t binary) const {
  if (binary >= loaded_.modules.size()) throw InputError("a launch has no binary");
  return loaded_.modules[binary];
}

DeviceAddress SequenceRunnable::address_of(const Place& place) const {
  if (const auto found = addresses_.find(place.buffer); found != addresses_.end()) {
    return found->second + static_cast<DeviceAddress>(place.offset_bytes);
  }
  std::vector<std::string> known;
  known.reserve(addresses_.size());
  for (const auto& [other, address] : addresses_) known.push_back(other);
  throw InputError(fmt::format("there is no buffer {}; {}", clip(place.buffer, 100),
                               suggest(place.buffer, known)));
}

std::vector<std::uint8_t> SequenceRunnable::with_addresses(const HostBytes& data) const {
  std::vector<std::uint8_t> bytes = data.bytes;
  for (const Relocation& each : data.addresses) {
    const DeviceAddress address = address_of(each.target);
    std::memcpy(&bytes[each.at], &address, sizeof(address));
  }
  return bytes;
}

std::vector<std::uint8_t> SequenceRunnable::value_of(const StepArgument& argument) const {
  if (const auto* data = std::get_if<HostBytes>(&argument)) return with_addresses(*data);
  if (const auto* map = std::get_if<TensorMap>(&argument)) {
    return copy_of(runtime().encode(*map, std::bit_cast<void*>(address_of({map->buffer}))));
  }
  return copy_of(std::as_bytes(std::span(&chip_map(), 1)));
}

Work SequenceRunnable::bind(const KernelStep& step) {
  BoundLaunch& bound =
      launches_.emplace_back(BoundLaunch{step, runtime().find(module(step.binary), step.kernel)});
  const std::vector<std::size_t> sizes =
      runtime().parameter_bytes(module(step.binary), step.kernel);
  if (sizes.size() != step.arguments.size()) {
    throw InputError(fmt::format("{} takes {} arguments, and the plan gives {}", step.kernel,
                                 sizes.size(), step.arguments.size()));
  }
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const std::size_t given = bound.values.emplace_back(value_of(step.arguments[index])).size();
    if (given == sizes[index]) continue;
    throw InputError(fmt::format("argument {} of {} has {} bytes, and the plan gives {}", index + 1,
                                 step.kernel, sizes[index], given));
  }
  for (std::vector<std::uint8_t>& value : bound.values) bound.arguments.push_back(value.data());
  runtime().prepare(bound.function, step);
  return {};
}

Work SequenceRunnable::bind(const FillStep& step) const {
  return [&step, to = address_of(step.to), stream = queue_.stream()] {
    if (step.element_bytes == 1) {
      runtime().set(to, static_cast<unsigned char>(step.value), step.elements, stream);
    } else {
      runtime().set_wide(to, step, stream);
    }
  };
}

Work SequenceRunnable::bind(const CopyStep& step) const {
  return [to = address_of(step.to), from = address_of(step.from), bytes = step.bytes,
          stream = queue_.stream()] { runtime().copy(to, from, bytes, stream); };
}

/// A copy from pageable memory would wait for the stream, so the bytes are on the GPU beforehand.
Work SequenceRunnable::bind(const UploadStep& step) {
  const std::uint64_t bytes = step.data.bytes.size();
  const DeviceAddress from = uploads_.emplace_back(bytes).address();
  runtime().write(from, with_addresses(step.data));
  return [to = address_of(step.to), from, bytes, stream = queue_.stream()] {
    runtime().copy(to, from, bytes, stream);
  };
}

void SequenceRunnable::enqueue(tracer::Substitute substitute) {
  std::size_t index = 0;
  for (const Work& step : steps_) {
    if (step) {
      step();
      continue;
    }
    BoundLaunch& launch = launches_[index];
    const bool is_chosen = substitute.launch == index++;
    const bool replaced = is_chosen && substitute.function != nullptr;
    const bool marked = is_chosen && substitute.mark != nullptr;
    if (marked) (*substitute.mark)(queue_.stream());
    runtime().launch(replaced ? substitute.function : launch.function, launch.step,
                     launch.arguments.data(), queue_.stream());
    if (marked) {
      (*substitute.mark)(queue_.stream());
      return;
    }
  }
}

tracer::TensorMapSizes SequenceRunnable::tensor_map_sizes(std::size_t launch) const {
  tracer::Capture capture;
  for (const std::vector<std::uint8_t>& value : launches_.at(launch).values) {
    capture.arguments.push_back({capture.parameters.size(), value.size()});
    capture.parameters.append(value.begin(), value.end());
  }
  for (const auto& [name, address] : addresses_) {
    capture.buffers.push_back({.range = {address, runtime().bytes_from(address)}});
  }
  return measure_tensor_maps(capture);
}

std::vector<tracer::ObservedLaunch> SequenceRunnable::launches() {
  std::vector<tracer::ObservedLaunch> launches;
  launches.reserve(launches_.size());
  for (const BoundLaunch& bound : launches_) {
    const KernelStep& launch = bound.step;
    launches.push_back({.kernel = {launch.kernel, bound.function, module(launch.binary).binary},
                        .shape = {{launch.grid.x, launch.grid.y, launch.grid.z},
                                  {launch.block.x, launch.block.y, launch.block.z},
                                  tracer::lanes_in_warp,
                                  launch.cluster.x * launch.cluster.y * launch.cluster.z},
                        .shared_bytes = launch.shared_bytes});
  }
  return launches;
}

}  // namespace tuner::harness
