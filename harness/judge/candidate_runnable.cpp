#include "harness/judge/candidate_runnable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/gpus/chip_maps.hpp"
#include "harness/job/worker_protocol.hpp"
#include "platform/errors.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// A whole burst of launches must fit in the driver's queue while the stream waits at the gate.
constexpr std::size_t most_launches = 16;

ChipMap& chip_map() {
  static ChipMap map = [] {
    if (!std::filesystem::exists(worker_protocol::chip_file)) return ChipMap{};
    return map_for_kernels(parse_json(read_file(worker_protocol::chip_file)));
  }();
  return map;
}

}  // namespace

CandidateRunnable::CandidateRunnable(Runtime::Module module, Plan plan, Buffers buffers,
                                     std::uint64_t guard_bytes, Queue& queue)
    : module_(std::move(module)),
      plan_(std::move(plan)),
      buffers_(std::move(buffers)),
      queue_(queue) {
  if (plan_.launches.size() > most_launches || plan_.scratch.size() > most_launches) {
    throw InputError(
        fmt::format("a plan may have {} launches, and as many scratch buffers", most_launches));
  }
  for (const Scratch& scratch : plan_.scratch) {
    scratch_.emplace_back(clip(scratch.name, 100), scratch.bytes, guard_bytes, queue.stream());
    if (!buffers_.emplace(scratch.name, scratch_.back().pointer()).second) {
      throw InputError(fmt::format("the scratch buffer's name {} is taken", scratch.name));
    }
  }
  for (Launch& launch : plan_.launches) bound_.push_back(bind(launch));
}

void*& CandidateRunnable::buffer(const std::string& name) {
  if (const auto found = buffers_.find(name); found != buffers_.end()) return found->second;
  std::vector<std::string> known;
  known.reserve(buffers_.size());
  for (const auto& [other, address] : buffers_) known.push_back(other);
  throw InputError(fmt::format("there is no buffer {}; {}", clip(name, 100), suggest(name, known)));
}

CandidateRunnable::BoundLaunch CandidateRunnable::bind(Launch& launch) {
  const Runtime::Function function = runtime().find(module_, launch.kernel);
  const std::vector<std::size_t> sizes = runtime().parameter_bytes(module_, launch.kernel);
  if (sizes.size() != launch.arguments.size()) {
    throw InputError(fmt::format("{} takes {} arguments, and the plan gives {}", launch.kernel,
                                 sizes.size(), launch.arguments.size()));
  }
  BoundLaunch bound{function, {}};
  for (Argument& argument : launch.arguments) {
    std::pair<void*, std::size_t> value;
    if (auto* scalar = std::get_if<Scalar>(&argument)) {
      value = {scalar->bytes.data(), scalar->bytes.size()};
    } else if (const auto* pointer = std::get_if<Pointer>(&argument)) {
      value = {static_cast<void*>(&buffer(pointer->buffer)), sizeof(void*)};
    } else if (std::holds_alternative<Chip>(argument)) {
      value = {&chip_map(), sizeof(ChipMap)};
    } else {
      const auto& map = std::get<TensorMap>(argument);
      const std::span<std::byte> encoded = runtime().encode(map, buffer(map.buffer));
      value = {encoded.data(), encoded.size()};
    }
    const std::size_t index = bound.arguments.size();
    if (value.second != sizes[index]) {
      throw InputError(fmt::format("argument {} of {} has {} bytes, and the plan gives {}",
                                   index + 1, launch.kernel, sizes[index], value.second));
    }
    bound.arguments.push_back(value.first);
  }
  runtime().prepare(function, launch);
  return bound;
}

void CandidateRunnable::enqueue(tracer::Substitute substitute) {
  for (std::size_t index = 0; index < scratch_.size(); ++index) {
    if (plan_.scratch[index].zeroed) scratch_[index].set(0, queue_.stream());
  }
  for (std::size_t index = 0; index < bound_.size(); ++index) {
    const bool replaced = substitute.function != nullptr && substitute.launch == index;
    const bool marked = substitute.mark != nullptr && substitute.launch == index;
    if (marked) (*substitute.mark)(queue_.stream());
    runtime().launch(replaced ? substitute.function : bound_[index].function, plan_.launches[index],
                     bound_[index].arguments.data(), queue_.stream());
    if (marked) {
      (*substitute.mark)(queue_.stream());
      return;
    }
  }
}

bool CandidateRunnable::clears_scratch() const {
  return std::ranges::any_of(plan_.scratch, &Scratch::zeroed);
}

std::uint64_t CandidateRunnable::tensor_map_bytes(std::size_t launch) const {
  std::map<std::string, std::uint64_t> by_buffer;
  for (const Argument& argument : plan_.launches.at(launch).arguments) {
    const auto* map = std::get_if<TensorMap>(&argument);
    if (map == nullptr) continue;
    std::uint64_t bytes = size_in_bytes(map->type);
    for (const std::uint64_t extent : map->extents) bytes *= extent;
    by_buffer[map->buffer] = std::max(by_buffer[map->buffer], bytes);
  }
  std::uint64_t total = 0;
  for (const auto& [name, bytes] : by_buffer) total += bytes;
  return total;
}

std::vector<tracer::ObservedLaunch> CandidateRunnable::launches() {
  std::vector<tracer::ObservedLaunch> launches;
  launches.reserve(plan_.launches.size());
  for (std::size_t index = 0; index < bound_.size(); ++index) {
    const Launch& launch = plan_.launches[index];
    launches.push_back({.kernel = {launch.kernel, bound_[index].function, module_.binary},
                        .shape = {{launch.grid.x, launch.grid.y, launch.grid.z},
                                  {launch.block.x, launch.block.y, launch.block.z},
                                  tracer::lanes_in_warp,
                                  launch.cluster.x * launch.cluster.y * launch.cluster.z},
                        .shared_bytes = launch.shared_bytes});
  }
  return launches;
}

}  // namespace tuner::harness
