#include "tracer/runtime/hsa/queue_tracer.hpp"

#include <unistd.h>

#include <bit>
#include <csignal>

#include "platform/scope_exit.hpp"

namespace tuner::tracer::hsa {
namespace {

constexpr std::chrono::seconds exit_wait_limit{60};
constexpr std::uint64_t free_memory_for_each_byte = 8;
constexpr int timestamp_frequency = 0xa016;  // An attribute of an agent, since ROCm 5.5.

bool is_dispatch(const hsa_kernel_dispatch_packet_t& packet) {
  return (packet.header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH;
}

/// HSA counts a grid in threads.
LaunchShape shape_of(const hsa_kernel_dispatch_packet_t& packet, std::uint32_t lanes) {
  LaunchShape shape{{packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
                    {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z},
                    lanes};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint32_t threads = shape.grid.at(axis);
    if (threads == 0 || shape.block.at(axis) == 0) throw std::runtime_error("its grid is empty");
    shape.grid.at(axis) = (threads - 1) / shape.block.at(axis) + 1;
  }
  return shape;
}

/// Returns the GPU's coarse-grained memory region and its largest allocation size.
std::pair<hsa_region_t, std::size_t> find_memory(const Api& api, hsa_agent_t agent) {
  std::vector<hsa_region_t> regions;
  const auto collect = [](hsa_region_t region, void* all) {
    static_cast<std::vector<hsa_region_t>*>(all)->push_back(region);
    return HSA_STATUS_SUCCESS;
  };
  TUNER_HSA(api.core, hsa_agent_iterate_regions, agent, collect, &regions);
  for (const hsa_region_t region : regions) {
    hsa_region_segment_t segment{};
    TUNER_HSA(api.core, hsa_region_get_info, region, HSA_REGION_INFO_SEGMENT, &segment);
    if (segment != HSA_REGION_SEGMENT_GLOBAL) continue;
    std::uint32_t flags = 0;
    TUNER_HSA(api.core, hsa_region_get_info, region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags);
    if ((flags & HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED) == 0) continue;
    std::size_t bytes = 0;
    TUNER_HSA(api.core, hsa_region_get_info, region, HSA_REGION_INFO_ALLOC_MAX_SIZE, &bytes);
    return {region, bytes};
  }
  throw std::runtime_error("its GPU has no memory for the records");
}

void describe_gpu(const Api& api, hsa_agent_t agent, const LoadedKernel& kernel,
                  protocol::SpliceRequest& request) {
  const auto ask = [&](int attribute, void* value) {
    return api.core.hsa_agent_get_info_fn(agent, static_cast<hsa_agent_info_t>(attribute), value);
  };
  std::array<char, 65> name{};
  require_success(ask(HSA_AMD_AGENT_INFO_PRODUCT_NAME, name.data()), "asking for the GPU's name");
  std::array<char, 65> target{};
  require_success(ask(HSA_AGENT_INFO_NAME, target.data()), "asking for the GPU's target");
  request.gpu = protocol::identify_gpu(name.data(), target.data(), "");
  require_success(ask(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT, &request.sm_count),
                  "counting its units");
  // On RDNA the probes can identify only a workgroup processor, which has two compute units.
  if (request.gpu.target.starts_with("gfx1")) request.sm_count /= 2;
  std::uint64_t hertz = 0;
  request.tick_ns = ask(timestamp_frequency, &hertz) == HSA_STATUS_SUCCESS && hertz > 0
                        ? static_cast<std::uint32_t>(1'000'000'000 / hertz)
                        : amd::usual_tick_ns;
  request.kernel = kernel.name;
  request.cubin = *kernel.binary;
  request.home = kernel.home;
}

}  // namespace

QueueTracer::QueueTracer(const Api& api, Executables& executables, const char* socket)
    : api_(api),
      executables_(executables),
      channel_(Channel::connect(socket)),
      settings_(protocol::ask<protocol::Settings>(*channel_, protocol::Hello{getpid()})) {}

void QueueTracer::submit(hsa_agent_t agent, std::span<const hsa_kernel_dispatch_packet_t> packets,
                         hsa_amd_queue_intercept_packet_writer write) {
  for (const hsa_kernel_dispatch_packet_t& packet : packets) {
    const std::optional<PendingLaunch> pending =
        is_dispatch(packet) ? prepare(agent, packet) : std::nullopt;
    if (!pending) {
      write(&packet, 1);
      continue;
    }
    hsa_kernel_dispatch_packet_t probed = packet;
    probed.kernel_object = pending->probed_function;
    write(&probed, 1);
    // The program's signal stays on its packet. Our barrier packet makes the records visible.
    hsa_barrier_and_packet_t behind{};
    behind.header = HSA_PACKET_TYPE_BARRIER_AND | 1U << HSA_PACKET_HEADER_BARRIER |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    behind.completion_signal = pending->end;
    write(&behind, 1);
    // Another thread waits for the kernel, since the kernel may depend on this thread's next step.
    const std::scoped_lock lock(mutex_);
    watchers_.emplace_back(&QueueTracer::await_and_report, this, *pending);
  }
}

std::optional<QueueTracer::PendingLaunch> QueueTracer::prepare(
    hsa_agent_t agent, const hsa_kernel_dispatch_packet_t& packet) {
  const std::optional<LoadedKernel> kernel = executables_.find(packet.kernel_object);
  const std::scoped_lock lock(mutex_);
  if (stopped_ || !kernel || unwanted_.contains({kernel->name, kernel->binary_hash})) {
    return std::nullopt;
  }
  try {
    const auto decision = protocol::ask<protocol::Decision>(
        *channel_, protocol::Offer{kernel->name, kernel->binary_hash});
    if (!decision.ask_again) unwanted_.emplace(kernel->name, kernel->binary_hash);
    try {
      if (decision.trace) return request(agent, *kernel, shape_of(packet, kernel->lanes));
    } catch (const std::runtime_error& error) {
      protocol::send(*channel_, protocol::Refused{kernel->name, error.what()});
    }
  } catch (const std::exception&) {
    stopped_ = true;  // The connection to `tuner trace` is lost.
  }
  return std::nullopt;
}

std::optional<QueueTracer::PendingLaunch> QueueTracer::request(hsa_agent_t agent,
                                                               const LoadedKernel& kernel,
                                                               const LaunchShape& shape) {
  const auto [region, room] = find_memory(api_, agent);
  const RingLayout rings = plan_rings(
      settings_.probes, shape, std::min(settings_.buffer_bytes, room / free_memory_for_each_byte));
  PendingLaunch pending;
  TUNER_HSA(api_.core, hsa_memory_allocate, region, rings.buffer_bytes(), &pending.buffer);
  bool is_launched = false;
  const ScopeExit give_back([&] {
    if (!is_launched) api_.core.hsa_memory_free_fn(pending.buffer);
  });
  protocol::SpliceRequest request;
  describe_gpu(api_, agent, kernel, request);
  request.rings = rings.placed_in(std::bit_cast<std::uint64_t>(pending.buffer));
  auto probed = protocol::ask<protocol::Probed>(*channel_, request);
  if (probed.cubin.empty()) return std::nullopt;

  pending.launch = probed.launch;
  pending.probed_function = executables_.load_probed(std::move(probed.cubin), kernel.name, agent);
  TUNER_HSA(api_.amd, hsa_amd_memory_fill, pending.buffer, 0, rings.buffer_bytes() / 4);
  TUNER_HSA(api_.core, hsa_signal_create, 1, 0, nullptr, &pending.end);
  is_launched = true;
  return pending;
}

void QueueTracer::await_and_report(const PendingLaunch& pending) {
  const auto start = std::chrono::steady_clock::now();
  protocol::Ended ended{pending.launch, Ending::finished, {}, std::nullopt};
  std::optional<std::chrono::steady_clock::time_point> exit_deadline;
  while (api_.core.hsa_signal_load_scacquire_fn(pending.end) > 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const auto now = std::chrono::steady_clock::now();
    const std::scoped_lock lock(mutex_);
    if (stopped_ && !exit_deadline) exit_deadline = now + exit_wait_limit;
    if (exit_deadline && now > *exit_deadline) return;
    if (settings_.timeout_seconds > 0 &&
        now - start > std::chrono::duration<double>(settings_.timeout_seconds)) {
      ended.ending = Ending::hang;
      break;
    }
  }
  const auto read = [&](const Rows& rows, std::span<std::uint32_t> words) {
    const bool is_dense = rows.pitch_bytes == rows.row_bytes;
    for (std::uint64_t row = 0; row < (is_dense ? 1 : rows.count); ++row) {
      if (api_.core.hsa_memory_copy_fn(&words[row * rows.row_bytes / 4],
                                       std::bit_cast<void*>(rows.address + row * rows.pitch_bytes),
                                       is_dense ? words.size_bytes() : rows.row_bytes) !=
          HSA_STATUS_SUCCESS) {
        return false;
      }
    }
    return true;
  };
  const std::scoped_lock lock(mutex_);
  try {
    protocol::report(*channel_, ended, read);
  } catch (const std::exception&) {
    stopped_ = true;
  }
  // Only killing the process removes a hung kernel from the GPU.
  if (ended.ending == Ending::hang) static_cast<void>(std::raise(SIGKILL));
  api_.core.hsa_signal_destroy_fn(pending.end);
  api_.core.hsa_memory_free_fn(pending.buffer);
}

void QueueTracer::notice(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  try {
    protocol::send(*channel_, protocol::Notice{text});
  } catch (const std::exception&) {
    stopped_ = true;
  }
}

void QueueTracer::finish() {
  std::vector<std::jthread> watchers;  // They are joined after the lock is released.
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  watchers.swap(watchers_);
}

}  // namespace tuner::tracer::hsa
