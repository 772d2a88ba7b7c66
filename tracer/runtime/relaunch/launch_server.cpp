#include "tracer/runtime/relaunch/launch_server.hpp"

#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <memory>

#include "platform/errors.hpp"
#include "platform/scope_exit.hpp"
#include "platform/timed_step.hpp"
#include "tracer/capture/tensor_maps.hpp"
#include "tracer/runtime/cuda/probed_function.hpp"
#include "tracer/runtime/cuda/record_buffer.hpp"
#include "tracer/runtime/metrics/burst_timer.hpp"
#include "tracer/runtime/metrics/measure_peaks.hpp"
#include "tracer/runtime/metrics/occupancy_of.hpp"
#include "tracer/runtime/metrics/scratch_memory.hpp"
#include "tracer/runtime/protocol/serving.hpp"
#include "tracer/runtime/relaunch/address_space.hpp"
#include "tracer/runtime/relaunch/buffer_writer.hpp"
#include "tracer/runtime/relaunch/captured_kernel.hpp"
#include "tracer/runtime/relaunch/dram_counters.hpp"
#include "tracer/runtime/relaunch/saved_inputs.hpp"

namespace tuner::tracer {
namespace {

using serving::Failed;
using serving::Message;
using Timeout = PrivateLaunch::Timeout;

/// Linux puts the heap below these addresses, and libraries and the driver's memory above them.
constexpr std::uint64_t usual_scratch_address = 0x6f00'0000'0000;
constexpr std::uint64_t usual_cache_address = 0x6f01'0000'0000;

void open_card(const std::string& card) {
  const TimedStep step("copy: open the GPU");
  TUNER_CUDA(cuInit, 0);
  int count = 0;
  TUNER_CUDA(cuDeviceGetCount, &count);
  for (CUdevice device = 0; device < count; ++device) {
    if (device_card(device) != card) continue;
    CUcontext context = nullptr;
    TUNER_CUDA(cuDevicePrimaryCtxRetain, &context, device);
    TUNER_CUDA(cuCtxSetCurrent, context);
    return;
  }
  throw Unavailable("the program's GPU is not visible");
}

AddressRange map_chunk_cache(AddressSpace& space) {
  constexpr std::uint64_t most_bytes = std::uint64_t{2} << 30;
  constexpr std::uint64_t free_bytes_for_each = 16;
  constexpr std::uint64_t unit = AddressSpace::reservation_unit_bytes;
  std::size_t free = 0;
  std::size_t total = 0;
  TUNER_CUDA(cuMemGetInfo, &free, &total);
  const std::uint64_t bytes = std::min(most_bytes, free / free_bytes_for_each) / unit * unit;
  return {bytes == 0 ? 0 : space.map_anywhere({usual_cache_address, bytes}), bytes};
}

/// What all captures share.
struct Instruments {
  /// Rewritten binaries hold the scratch memory's address, so a process that replaces a faulted one
  /// must use the same. The memory lies elsewhere if `scratch_address` is taken.
  Instruments(std::uint64_t scratch_address, const Stream& stream)
      : scratch(stream.handle(), space.map_anywhere({scratch_address, scratch::total_bytes})),
        writer(stream, map_chunk_cache(space)),
        timer(stream.handle()) {}

  Peaks peaks = measure_peaks();
  AddressSpace space;
  ScratchMemory scratch;
  BufferWriter writer;
  BurstTimer timer;
};

/// A capture whose buffers are mapped.
struct Restored {
  Restored(CaptureFolder stored, std::unique_ptr<AddressSpace> mapped, BufferWriter& writer,
           const Stream& stream)
      : folder(std::move(stored)),
        space(std::move(mapped)),
        inputs([&] {
          const TimedStep step("copy: restore: write buffers");
          writer.write(folder);
          return SavedInputs(folder.capture(), space->mappings(), stream.handle());
        }()),
        original(folder.capture(), folder.capture().cubin, stream) {}

  CaptureFolder folder;
  std::unique_ptr<AddressSpace> space;
  SavedInputs inputs;
  CapturedKernel original;
};

/// It is never destroyed, since freeing memory would wait for a hung kernel.
class LaunchServer {
 public:
  Message answer(const Message& request) {
    const auto* next = std::get_if<serving::Restore>(&request);
    const bool is_reused = instruments_ != nullptr;
    try {
      if (next != nullptr) return restore(*next);
      if (const auto* counting = std::get_if<serving::Count>(&request)) return count(*counting);
      if (const auto* reading = std::get_if<serving::ReadDram>(&request)) return dram(*reading);
      if (const auto* wish = std::get_if<serving::Reserve>(&request)) return reserve(*wish);
      if (const auto* probed = std::get_if<serving::Record>(&request)) return record(*probed);
      if (const auto* rows = std::get_if<serving::ReadRecords>(&request)) return read(rows->rows);
      return time(std::get<serving::Time>(request));
    } catch (const std::runtime_error& error) {
      return Failed{error.what(), next != nullptr || has_failed(), next != nullptr && is_reused};
    }
  }

 private:
  bool has_failed() const { return instruments_->timer.failure().has_value(); }

  void release() {
    if (!restored_) return;
    const TimedStep step("copy: restore: release the last");
    restored_->original.unload();
    if (restored_->folder.capture().launch.attributes.access_policy) {
      TUNER_CUDA(cuCtxResetPersistingL2Cache);
      TUNER_CUDA(cuCtxSetLimit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0);
    }
    restored_.reset();
  }

  Message restore(const serving::Restore& request) {
    const auto taken = [] { return Failed{"its addresses are taken", true, true}; };
    const TimedStep step("copy: restore");
    release();
    CaptureFolder folder(request.folder, request.capture, request.bytes_in_chunk);
    auto space = std::make_unique<AddressSpace>();
    {
      const TimedStep mapping("copy: restore: map");
      if (!space->map_buffers(request.capture, request.capture.buffer_bytes())) return taken();
    }
    if (!instruments_) {
      const TimedStep preparing("copy: restore: peaks and scratch memory");
      instruments_ = std::make_unique<Instruments>(
          request.scratch_address != 0 ? request.scratch_address : usual_scratch_address, stream_);
    }
    if (request.scratch_address != 0 &&
        request.scratch_address != instruments_->scratch.address()) {
      return taken();
    }
    restored_ = std::make_unique<Restored>(std::move(folder), std::move(space),
                                           instruments_->writer, stream_);
    if (const auto refusal = instruments_->timer.run([&] { restored_->original.launch(); },
                                                     Timeout(request.timeout_seconds))) {
      return Failed{
          "it does not run alone, so it may use memory that no pointer led to, or wait "
          "for another stream or process: " +
              refusal->reason,
          true};
    }
    return facts();
  }

  PrivateLaunch::Facts facts() const {
    const Capture& capture = restored_->folder.capture();
    const LaunchSettings& launch = capture.launch;
    CUfunction function = restored_->original.function();
    const auto [x, y, z] = launch.block;
    return {.peaks = instruments_->peaks,
            .occupancy = occupancy_of(function, x * y * z, launch.shared_bytes),
            .warps_to_hold = warps_to_hold({{capture.kernel, function, nullptr},
                                            {launch.grid, launch.block},
                                            launch.shared_bytes}),
            .scratch_address = instruments_->scratch.address(),
            .tensor_maps = measure_tensor_maps(capture)};
  }

  Message with_kernel(const Bytes& binary, const std::function<Message(CapturedKernel&)>& use) {
    CapturedKernel kernel(restored_->folder.capture(), binary, stream_);
    const ScopeExit unload([&] {
      if (!has_failed()) kernel.unload();
    });
    return use(kernel);
  }

  Message count(const serving::Count& request) {
    const TimedStep step("copy: count");
    return with_kernel(request.binary, [&](CapturedKernel& kernel) -> Message {
      const auto refusal = instruments_->timer.run(
          [&] {
            restored_->inputs.restore();
            instruments_->scratch.clear(request.words, request.with_maps);
            kernel.launch();
          },
          Timeout(request.timeout_seconds));
      if (refusal) return Failed{refusal->reason, has_failed()};
      return instruments_->scratch.read(request.words, request.with_maps);
    });
  }

  Message time(const serving::Time& request) {
    const TimedStep step("copy: time");
    const auto time_beside_original = [&](CapturedKernel& kernel) -> Message {
      const SavedInputs& inputs = restored_->inputs;
      Turns turns{.original = [&] { restored_->original.launch(); },
                  .rewritten = [&] { kernel.launch(); },
                  .restore = [&] { inputs.restore(); }};
      turns.must_restore = request.must_restore;
      turns.is_brief = request.is_brief;
      if (inputs.has_small_buffers()) turns.reset = [&] { inputs.reset(); };
      const auto times = instruments_->timer.time_in_turns(turns, Timeout(request.timeout_seconds));
      if (const auto* refusal = std::get_if<Refusal>(&times)) {
        return Failed{refusal->reason, has_failed()};
      }
      return std::get<PrivateLaunch::Times>(times);
    };
    return request.binary ? with_kernel(*request.binary, time_beside_original)
                          : time_beside_original(restored_->original);
  }

  Message reserve(const serving::Reserve& request) {
    if (!records_ || records_->bytes() < request.bytes) {
      records_.reset();
      records_ = std::make_unique<RecordBuffer>(ProbeKind::pipeline, request.bytes);
    }
    return serving::Reserved{records_->address()};
  }

  Message record(const serving::Record& request) {
    const TimedStep step("copy: record");
    if (!records_) return Failed{"its rings were lost with its process"};
    return with_kernel(request.binary, [&](CapturedKernel& kernel) -> Message {
      const auto refusal = instruments_->timer.run(
          [&] {
            restored_->inputs.restore();
            records_->clear(request.rings, stream_.handle());
            kernel.launch();
          },
          Timeout(request.timeout_seconds));
      if (refusal) return Failed{refusal->reason, has_failed()};
      return serving::Records{};
    });
  }

  Message read(const Rows& rows) const {
    std::vector<std::uint32_t> words(rows.row_bytes * rows.count / sizeof(std::uint32_t));
    if (!records_ || !records_->read(rows, words)) return Failed{"its records cannot be read"};
    return serving::Records{
        Bytes(reinterpret_cast<const char*>(words.data()), std::span(words).size_bytes())};
  }

  Message dram(const serving::ReadDram& request) {
    // No call of CUPTI has a deadline, so SIGALRM ends this process if one hangs.
    alarm(static_cast<unsigned>(std::ceil(request.timeout_seconds)));
    const SavedInputs& inputs = restored_->inputs;
    const auto launch = [&] { restored_->original.launch(); };
    const auto warm_caches = [&] {
      inputs.restore();
      launch();
      if (request.must_restore) {
        inputs.restore();
      } else {
        inputs.reset();
      }
    };
    return read_dram_counters(request.cupti, warm_caches, launch);
  }

  Stream stream_;
  std::unique_ptr<Instruments> instruments_;
  std::unique_ptr<Restored> restored_;
  std::unique_ptr<RecordBuffer> records_;
};

}  // namespace

void serve_launches(const Path& socket, const std::string& card) {
  const std::unique_ptr<Channel> channel = Channel::connect(socket);
  // This process starts while the program runs. The driver starts slowly, but takes no GPU memory
  // until there is a context. If it fails here, it fails again for the first request.
  try {
    TUNER_CUDA(cuInit, 0);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): see above.
  }
  std::optional<LaunchServer> server;
  while (const auto request = serving::receive(*channel)) {
    Message answer;
    try {
      if (!server) {
        open_card(card);
        server.emplace();
      }
      answer = server->answer(*request);
    } catch (const std::exception& error) {
      answer = Failed{error.what(), true};
    }
    serving::send(*channel, answer);
    const auto* failed = std::get_if<Failed>(&answer);
    if (failed != nullptr && failed->ends_process) break;
    if (std::holds_alternative<serving::ReadDram>(*request)) break;
  }
  std::_Exit(0);
}

}  // namespace tuner::tracer
