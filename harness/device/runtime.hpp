// The worker's interface to a vendor's GPU runtime. Failures throw std::runtime_error.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "harness/job/job.hpp"
#include "harness/launches/launch_sequence.hpp"
#include "tracer/records/record_reader.hpp"
#include "tracer/runtime/cuda/probed_function.hpp"
#include "tuner/v1/task.hpp"

namespace tuner::harness {

using DeviceAddress = std::uint64_t;

/// A callback that queues one run on the stream.
using Work = std::function<void()>;

class Runtime {
 public:
  /// Handles are opaque. As with `Stream`, HIP's handles are stored in CUDA's types.
  using Function = CUfunction;
  using Event = CUevent;

  /// A module is never unloaded: its kernels may still be running when an error unwinds the stack.
  struct Module {
    CUmodule handle = nullptr;
    std::shared_ptr<const Bytes> binary;
  };

  struct ProbedFunction {
    Function function = nullptr;
    std::optional<double> occupancy_lost_percent;
  };

  virtual ~Runtime() = default;

  /// False for a partly installed driver, which counts as broken rather than absent.
  virtual bool has_no_driver() const = 0;
  /// Makes the first visible GPU current. Throws Unavailable if the GPU or its driver is unusable.
  virtual Gpu open() = 0;
  /// This query is too slow to make in every job.
  virtual std::optional<std::string> driver_release() const { return std::nullopt; }
  virtual int count_gpus() const = 0;
  /// The period of the GPU's global timer.
  virtual std::uint32_t tick_ns() const { return 1; }
  virtual const char* timer_name() const = 0;
  /// The binary of the judge's own kernels.
  virtual Bytes check_kernels() const = 0;

  virtual DeviceAddress allocate(std::uint64_t bytes) = 0;
  virtual void release(DeviceAddress address) noexcept = 0;
  virtual void set(DeviceAddress to, unsigned char value, std::uint64_t bytes, Stream stream) = 0;
  virtual void copy(DeviceAddress to, DeviceAddress from, std::uint64_t bytes, Stream stream) = 0;
  virtual void read(void* to, DeviceAddress from, std::uint64_t bytes) = 0;
  /// The bytes from `address` to the end of its allocation, or 0 if that is not known.
  virtual std::uint64_t bytes_from(DeviceAddress /*address*/) { return 0; }
  // Only recorded launches need these three, and only CUDA's are recorded. By default they throw.
  virtual void write(DeviceAddress to, std::span<const std::uint8_t> bytes);
  virtual void set_wide(DeviceAddress to, const FillStep& fill, Stream stream);
  virtual DeviceAddress find_variable(const Module& module, const std::string& symbol);
  /// A reference may have set a part of L2 aside, where a candidate's lines would survive a flush.
  virtual void forbid_persisting_lines() {}

  virtual Stream make_stream() = 0;
  /// Throws if a kernel has faulted.
  virtual bool is_idle(Stream stream) = 0;
  /// Whether a fault has made the context permanently unusable. A rejected launch does not do so.
  virtual bool has_sticky_error(Stream stream) = 0;
  /// Whether the error is a hardware failure, which no kernel can have caused.
  virtual bool blames_hardware(const std::runtime_error& error) const = 0;
  virtual void synchronize(Stream stream) = 0;
  virtual void synchronize_all() = 0;
  /// Allocates a gate: a word that the host writes and a stream can wait on.
  virtual std::uint32_t* make_gate() = 0;
  virtual void wait_at(std::uint32_t* gate, std::uint32_t least, Stream stream) = 0;
  virtual Event make_event() = 0;
  virtual void record(Event event, Stream stream) = 0;
  virtual double microseconds_between(Event start, Event stop) = 0;
  /// Returns work that launches, as one graph, all that `work` queues. It is empty if that cannot
  /// be captured. Nothing runs yet.
  virtual Work capture_graph(const Work& /*work*/, Stream /*stream*/) { return {}; }
  /// Marks the start or the end of the launches that an external profiler should record.
  virtual void mark_profile(bool /*starts*/) {}

  virtual Module load(Bytes binary) = 0;
  virtual Function find(const Module& module, const std::string& kernel) = 0;
  virtual std::vector<std::size_t> parameter_bytes(const Module& module,
                                                   const std::string& kernel) = 0;
  /// Sets the kernel's attributes for the launch. Throws if the GPU cannot run it.
  virtual void prepare(Function function, const KernelStep& launch) = 0;
  /// Returns the tensor map as a kernel argument. The bytes live as long as the runtime.
  virtual std::span<std::byte> encode(const TensorMap& map, void* address) = 0;
  virtual void launch(Function function, const KernelStep& launch, void** arguments,
                      Stream stream) = 0;

  // The rest is for tracing. All rings share one buffer of this size: the longest shipped launch
  // writes about 200 MB, and its busiest warps write three times the average.
  static constexpr std::uint64_t ring_buffer_bytes = std::uint64_t{1} << 30;
  virtual tracer::RingLayout lay_out_rings(const tracer::ObservedLaunch& launch) = 0;
  virtual void clear_rings(const tracer::RingLayout& rings, Stream stream) = 0;
  virtual bool read_rings(const tracer::Rows& rows, std::span<std::uint32_t> words) = 0;
  virtual std::uint32_t warps_to_hold(const tracer::ObservedLaunch& /*launch*/) { return 1; }
  virtual ProbedFunction load_probed(const tracer::ObservedLaunch& launch, const Bytes& probed,
                                     std::uint32_t least_warps, Stream stream) = 0;
};

std::unique_ptr<Runtime> make_cuda_runtime();
/// Throws Unavailable in a build without the AMD back end.
std::unique_ptr<Runtime> make_hip_runtime();

/// Returns the runtime of the vendor that the environment names; see worker_protocol.hpp.
Runtime& runtime();

class DeviceBuffer {
 public:
  explicit DeviceBuffer(std::uint64_t bytes)
      : address_(runtime_.allocate(std::max<std::uint64_t>(bytes, 1))) {}
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() { runtime_.release(address_); }

  DeviceAddress address() const { return address_; }

 private:
  Runtime& runtime_ = runtime();
  DeviceAddress address_;
};

}  // namespace tuner::harness
