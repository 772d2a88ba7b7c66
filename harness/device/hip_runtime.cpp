// The HIP runtime. This code has run only against the tests' mock of ROCm.
#include <fmt/core.h>
#include <hip/hip_runtime_api.h>

#include <bit>

#include "harness/device/runtime.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/process/shared_library.hpp"
#include "tracer/amd/binary/code_object.hpp"

namespace tuner::harness {
namespace {

/// Loads HIP with global symbols, since plug-ins are not linked against any one version of it.
std::optional<SharedLibrary> load_hip() {
  for (const char* version : {"7", "6", "5"}) {
    try {
      return SharedLibrary(std::string("libamdhip64.so.") + version,
                           SharedLibrary::Symbols::global);
    } catch (const Unavailable&) {
      continue;
    }
  }
  return std::nullopt;
}

const SharedLibrary& hip() {
  static const std::optional<SharedLibrary> library = load_hip();
  if (!library) throw Unavailable("ROCm's libamdhip64 is missing");
  return *library;
}

// Newer headers rename functions by macro, so the name is expanded first.
#define TUNER_HIP_NAME(name) #name
#define TUNER_HIP_STATUS(name, ...) \
  hip().function<decltype(name)>(TUNER_HIP_NAME(name))(__VA_ARGS__)
#define TUNER_HIP(name, ...) require_success(TUNER_HIP_STATUS(name, __VA_ARGS__), #name)

struct HipError : std::runtime_error {
  HipError(hipError_t code, const char* call)
      : std::runtime_error(
            fmt::format("{} (from {})", TUNER_HIP_STATUS(hipGetErrorString, code), call)),
        status(code) {}

  hipError_t status;
};

void require_success(hipError_t status, const char* call) {
  if (status != hipSuccess) throw HipError(status, call);
}

hipStream_t as_hip(Stream stream) { return reinterpret_cast<hipStream_t>(stream); }
hipEvent_t as_hip(Runtime::Event event) { return reinterpret_cast<hipEvent_t>(event); }
void* as_pointer(DeviceAddress address) { return std::bit_cast<void*>(address); }

tracer::amd::Kernel kernel_in(const Bytes& binary, const std::string& name) {
  const tracer::amd::CodeObject object(binary);
  const tracer::amd::Kernel* kernel = object.find_kernel(name);
  if (kernel == nullptr) throw InputError("there is no kernel " + name);
  return *kernel;
}

class HipRuntime : public Runtime {
 public:
  bool has_no_driver() const override {
    return !std::filesystem::exists("/dev/kfd") && (!load_hip() || count_gpus() == 0);
  }

  Gpu open() override {
    TUNER_HIP(hipSetDevice, 0);
    hipDeviceProp_t facts{};
    TUNER_HIP(hipGetDeviceProperties, &facts, 0);
    int version = 0;
    TUNER_HIP(hipRuntimeGetVersion, &version);
    const std::string_view with_features = static_cast<const char*>(facts.gcnArchName);
    target_ = with_features.substr(0, with_features.find(':'));
    if (tracer::amd::find_target(target_) == nullptr) {
      throw Unavailable(fmt::format("the GPU is a {}, which tuner does not know", target_));
    }
    // Memory bandwidth stays unknown: HIP's memory clock has a different meaning per memory type.
    return {.name = static_cast<const char*>(facts.name),
            .driver = fmt::format("HIP {}.{}", version / 10'000'000, version / 100'000 % 100),
            .device = {static_cast<std::uint32_t>(facts.multiProcessorCount),
                       static_cast<std::uint32_t>(facts.sharedMemPerBlock),
                       static_cast<std::uint64_t>(facts.l2CacheSize)},
            .megahertz = facts.clockRate / 1e3,
            .amd_target = target_};
  }

  int count_gpus() const override {
    int count = 0;
    return TUNER_HIP_STATUS(hipGetDeviceCount, &count) == hipSuccess ? count : 0;
  }

  std::uint32_t tick_ns() const override {
    constexpr int wall_clock_rate = 10017;  // hipDeviceAttributeWallClockRate, since HIP 5.3.
    int kilohertz = 0;
    const hipError_t status = hip().function<hipError_t(int*, int, int)>("hipDeviceGetAttribute")(
        &kilohertz, wall_clock_rate, 0);
    return status == hipSuccess && kilohertz > 0 ? static_cast<std::uint32_t>(1'000'000 / kilohertz)
                                                 : tracer::amd::usual_tick_ns;
  }

  const char* timer_name() const override { return "HIP events around one call"; }

  Bytes check_kernels() const override {
    return read_file(installation::internal("tensors-" + target_ + ".co"));
  }

  DeviceAddress allocate(std::uint64_t bytes) override {
    void* memory = nullptr;  // NOLINT(misc-const-correctness): the runtime writes it.
    require_success(hip().function<hipError_t(void**, std::size_t)>("hipMalloc")(&memory, bytes),
                    "hipMalloc");
    return std::bit_cast<DeviceAddress>(memory);
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): the library that allocated is loaded.
  void release(DeviceAddress address) noexcept override {
    static_cast<void>(TUNER_HIP_STATUS(hipFree, as_pointer(address)));
  }

  void set(DeviceAddress to, unsigned char value, std::uint64_t bytes, Stream stream) override {
    TUNER_HIP(hipMemsetAsync, as_pointer(to), value, bytes, as_hip(stream));
  }

  void copy(DeviceAddress to, DeviceAddress from, std::uint64_t bytes, Stream stream) override {
    TUNER_HIP(hipMemcpyAsync, as_pointer(to), as_pointer(from), bytes, hipMemcpyDeviceToDevice,
              as_hip(stream));
  }

  void read(void* to, DeviceAddress from, std::uint64_t bytes) override {
    TUNER_HIP(hipMemcpy, to, as_pointer(from), bytes, hipMemcpyDeviceToHost);
  }

  Stream make_stream() override {
    hipStream_t stream = nullptr;
    TUNER_HIP(hipStreamCreateWithFlags, &stream, hipStreamNonBlocking);
    return reinterpret_cast<Stream>(stream);
  }

  bool is_idle(Stream stream) override {
    const hipError_t status = TUNER_HIP_STATUS(hipStreamQuery, as_hip(stream));
    if (status != hipErrorNotReady) require_success(status, "the kernel");
    return status == hipSuccess;
  }

  bool has_sticky_error(Stream stream) override {
    return TUNER_HIP_STATUS(hipStreamQuery, as_hip(stream)) >= hipErrorIllegalAddress;
  }

  bool blames_hardware(const std::runtime_error& error) const override {
    const auto* failed = dynamic_cast<const HipError*>(&error);
    return failed != nullptr &&
           (failed->status == hipErrorECCNotCorrectable || failed->status == hipErrorNoDevice);
  }

  void synchronize(Stream stream) override { TUNER_HIP(hipStreamSynchronize, as_hip(stream)); }
  void synchronize_all() override { TUNER_HIP(hipDeviceSynchronize); }

  /// A HIP stream can wait only on signal memory, which must be allocated as eight bytes.
  std::uint32_t* make_gate() override {
    void* memory = nullptr;
    TUNER_HIP(hipExtMallocWithFlags, &memory, sizeof(std::uint64_t), hipMallocSignalMemory);
    *static_cast<std::uint64_t*>(memory) = 0;
    return static_cast<std::uint32_t*>(memory);
  }

  void wait_at(std::uint32_t* gate, std::uint32_t least, Stream stream) override {
    TUNER_HIP(hipStreamWaitValue32, as_hip(stream), gate, least, hipStreamWaitValueGte, ~0U);
  }

  Event make_event() override {
    hipEvent_t event = nullptr;
    TUNER_HIP(hipEventCreateWithFlags, &event, hipEventDefault);
    return reinterpret_cast<Event>(event);
  }

  void record(Event event, Stream stream) override {
    TUNER_HIP(hipEventRecord, as_hip(event), as_hip(stream));
  }

  double microseconds_between(Event start, Event stop) override {
    float milliseconds = 0;
    TUNER_HIP(hipEventElapsedTime, &milliseconds, as_hip(start), as_hip(stop));
    return 1000.0 * milliseconds;
  }

  /// HIP may read the image until the module is unloaded.
  Module load(Bytes binary) override {
    const auto kept = images_.emplace_back(std::make_shared<const Bytes>(std::move(binary)));
    hipModule_t module = nullptr;
    TUNER_HIP(hipModuleLoadData, &module, kept->data());
    return {reinterpret_cast<CUmodule>(module), kept};
  }

  Function find(const Module& module, const std::string& kernel) override {
    hipFunction_t function = nullptr;
    TUNER_HIP(hipModuleGetFunction, &function, reinterpret_cast<hipModule_t>(module.handle),
              kernel.c_str());
    return reinterpret_cast<Function>(function);
  }

  std::vector<std::size_t> parameter_bytes(const Module& module,
                                           const std::string& kernel) override {
    return kernel_in(*module.binary, kernel).argument_bytes;
  }

  void prepare(Function /*function*/, const KernelStep& launch) override {
    if (launch.cluster.x * launch.cluster.y * launch.cluster.z != 1) {
      throw InputError("AMD's GPUs have no clusters");
    }
  }

  std::span<std::byte> encode(const TensorMap& /*map*/, void* /*address*/) override {
    throw InputError("AMD's GPUs have no tensor maps");
  }

  void launch(Function function, const KernelStep& launch, void** arguments,
              Stream stream) override {
    TUNER_HIP(hipModuleLaunchKernel, reinterpret_cast<hipFunction_t>(function), launch.grid.x,
              launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z,
              launch.shared_bytes, as_hip(stream), arguments, nullptr);
  }

  tracer::RingLayout lay_out_rings(const tracer::ObservedLaunch& launch) override {
    if (rings_ == 0) rings_ = allocate(ring_buffer_bytes);
    tracer::LaunchShape shape = launch.shape;
    shape.lanes = kernel_in(*launch.kernel.cubin, launch.kernel.name).descriptor.lanes();
    return plan_rings(tracer::ProbeKind::pipeline, shape, ring_buffer_bytes).placed_in(rings_);
  }

  void clear_rings(const tracer::RingLayout& rings, Stream stream) override {
    TUNER_HIP(hipMemset2DAsync, as_pointer(rings.address), rings.ring_bytes, 0,
              tracer::slot_bytes(tracer::ProbeKind::pipeline), rings.rings, as_hip(stream));
  }

  bool read_rings(const tracer::Rows& rows, std::span<std::uint32_t> words) override {
    return TUNER_HIP_STATUS(hipMemcpy2D, words.data(), rows.row_bytes, as_pointer(rows.address),
                            rows.pitch_bytes, rows.row_bytes, rows.count,
                            hipMemcpyDeviceToHost) == hipSuccess;
  }

  /// The probed module has its own globals. If that changes the output, the trace says so.
  ProbedFunction load_probed(const tracer::ObservedLaunch& launch, const Bytes& probed,
                             std::uint32_t /*least_warps*/, Stream /*stream*/) override {
    return {find(load(probed), launch.kernel.name), std::nullopt};
  }

 private:
  std::string target_;
  std::vector<std::shared_ptr<const Bytes>> images_;
  DeviceAddress rings_ = 0;
};

}  // namespace

std::unique_ptr<Runtime> make_hip_runtime() { return std::make_unique<HipRuntime>(); }

}  // namespace tuner::harness
