#include <fmt/core.h>

#include <bit>

#include "harness/device/runtime.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "tracer/runtime/cuda/driver.hpp"
#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/cuda/record_buffer.hpp"

namespace tuner::harness {
namespace {

constexpr CUdevice first_device = 0;

std::unique_ptr<CUtensorMap> encode_tiled(const TensorMap& map, void* address) {
  // Indexed by DataType. The driver lacks some types, but a copy needs only their width.
  constexpr std::array types{CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                             CU_TENSOR_MAP_DATA_TYPE_FLOAT32,  CU_TENSOR_MAP_DATA_TYPE_UINT8,
                             CU_TENSOR_MAP_DATA_TYPE_UINT16,   CU_TENSOR_MAP_DATA_TYPE_INT32,
                             CU_TENSOR_MAP_DATA_TYPE_INT64,    CU_TENSOR_MAP_DATA_TYPE_UINT8,
                             CU_TENSOR_MAP_DATA_TYPE_UINT16,   CU_TENSOR_MAP_DATA_TYPE_UINT32,
                             CU_TENSOR_MAP_DATA_TYPE_UINT64,   CU_TENSOR_MAP_DATA_TYPE_UINT8,
                             CU_TENSOR_MAP_DATA_TYPE_FLOAT64,  CU_TENSOR_MAP_DATA_TYPE_UINT8,
                             CU_TENSOR_MAP_DATA_TYPE_UINT8,    CU_TENSOR_MAP_DATA_TYPE_UINT8};
  static_assert(types.size() == names(DataType{}).size());
  constexpr std::array swizzles{0U, 32U, 64U, 128U};  // In the order of CUtensorMapSwizzle.
  const std::size_t rank = map.extents.size();
  const auto* swizzle = std::ranges::find(swizzles, map.swizzle_bytes);
  if (map.box.size() != rank || map.strides_bytes.size() + 1 != rank || swizzle == swizzles.end()) {
    throw InputError(
        fmt::format("the tensor map of {} needs a box of its rank, one stride fewer, "
                    "and a swizzle of 0, 32, 64 or 128 bytes",
                    map.buffer));
  }
  // The driver wants a stride array even at rank 1.
  std::vector<cuuint64_t> strides(map.strides_bytes.begin(), map.strides_bytes.end());
  strides.push_back(0);
  const std::vector<cuuint32_t> every_element(rank, 1);
  auto encoded = std::make_unique<CUtensorMap>();
  TUNER_CUDA(cuTensorMapEncodeTiled, encoded.get(), types.at(static_cast<std::size_t>(map.type)),
             static_cast<cuuint32_t>(rank), address, map.extents.data(), strides.data(),
             map.box.data(), every_element.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             static_cast<CUtensorMapSwizzle>(swizzle - swizzles.begin()),
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return encoded;
}

class CudaRuntime : public Runtime {
 public:
  bool has_no_driver() const override {
    if (std::filesystem::exists("/dev/nvidiactl")) return false;
    try {
      return TUNER_CUDA_STATUS(cuInit, 0) == CUDA_ERROR_STUB_LIBRARY;
    } catch (const Unavailable& error) {
      return std::string_view(error.what()).starts_with("libcuda.so.1: cannot open");
    }
  }

  Gpu open() override {
    using tracer::device_attribute;
    CUcontext context = nullptr;
    TUNER_CUDA(cuInit, 0);
    TUNER_CUDA(cuDevicePrimaryCtxRetain, &context, first_device);
    TUNER_CUDA(cuCtxSetCurrent, context);
    TUNER_CUDA_STATUS(cuCtxSetLimit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0);
    int cuda = 0;
    TUNER_CUDA(cuDriverGetVersion, &cuda);
    const std::string supported = fmt::format("CUDA {}.{}", cuda / 1000, cuda % 1000 / 10);
    if (cuda / 1000 < CUDA_VERSION / 1000) throw Unavailable("it supports only " + supported);
    // Clock rates are in kilohertz, and memory transfers data on both clock edges.
    const double memory_hertz = 2e3 * device_attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    return {.name = tracer::device_name(),
            .sm_version = tracer::device_sm_version(),
            .driver = "for " + supported,
            .device = {device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                       device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
                       device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)},
            .megahertz = device_attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1e3,
            .memory_gigabytes_per_second =
                memory_hertz * device_attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8e9,
            .card = tracer::device_card()};
  }

  /// The driver API reports only its CUDA version, so this asks NVML, which may be absent.
  std::optional<std::string> driver_release() const override {
    try {
      const SharedLibrary nvml("libnvidia-ml.so.1");
      auto* get = nvml.function<int(char*, unsigned)>("nvmlSystemGetDriverVersion");
      std::array<char, 80> release{};
      if (nvml.function<int()>("nvmlInit_v2")() != 0 || get(release.data(), release.size()) != 0) {
        return std::nullopt;
      }
      return release.data();
    } catch (const Unavailable&) {
      return std::nullopt;
    }
  }

  int count_gpus() const override {
    int count = 1;
    TUNER_CUDA_STATUS(cuDeviceGetCount, &count);
    return count;
  }

  const char* timer_name() const override { return "CUDA events around one call"; }
  Bytes check_kernels() const override {
    return read_file(installation::internal("tensors.fatbin"));
  }

  DeviceAddress allocate(std::uint64_t bytes) override {
    CUdeviceptr address = 0;
    TUNER_CUDA(cuMemAlloc, &address, bytes);
    return address;
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): the driver that allocated is loaded.
  void release(DeviceAddress address) noexcept override { TUNER_CUDA_STATUS(cuMemFree, address); }

  void set(DeviceAddress to, unsigned char value, std::uint64_t bytes, Stream stream) override {
    TUNER_CUDA(cuMemsetD8Async, to, value, bytes, stream);
  }

  void copy(DeviceAddress to, DeviceAddress from, std::uint64_t bytes, Stream stream) override {
    TUNER_CUDA(cuMemcpyDtoDAsync, to, from, bytes, stream);
  }

  void read(void* to, DeviceAddress from, std::uint64_t bytes) override {
    TUNER_CUDA(cuMemcpyDtoH, to, from, bytes);
  }

  std::uint64_t bytes_from(DeviceAddress address) override {
    CUdeviceptr start = 0;
    std::size_t bytes = 0;
    const CUresult status = TUNER_CUDA_STATUS(cuMemGetAddressRange, &start, &bytes, address);
    return status == CUDA_SUCCESS ? start + bytes - address : 0;
  }

  void write(DeviceAddress to, std::span<const std::uint8_t> bytes) override {
    TUNER_CUDA(cuMemcpyHtoD, to, bytes.data(), bytes.size());
    TUNER_CUDA(cuStreamSynchronize, nullptr);  // A small copy returns before it has arrived.
  }

  void set_wide(DeviceAddress to, const FillStep& fill, Stream stream) override {
    if (fill.element_bytes == 2) {
      TUNER_CUDA(cuMemsetD16Async, to, static_cast<std::uint16_t>(fill.value), fill.elements,
                 stream);
    } else {
      TUNER_CUDA(cuMemsetD32Async, to, fill.value, fill.elements, stream);
    }
  }

  DeviceAddress find_variable(const Module& module, const std::string& symbol) override {
    return tracer::address_of(module.handle, symbol);
  }

  /// Only if it must: measured on an H100, a reset that follows a memset adds 0.18 us to every
  /// later kernel of a graph.
  void forbid_persisting_lines() override {
    std::size_t bytes = 0;
    TUNER_CUDA_STATUS(cuCtxGetLimit, &bytes, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    if (bytes == 0) return;
    TUNER_CUDA_STATUS(cuCtxSetLimit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0);
    TUNER_CUDA_STATUS(cuCtxResetPersistingL2Cache);
  }

  Stream make_stream() override {
    CUstream stream = nullptr;
    TUNER_CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
  }

  bool is_idle(Stream stream) override {
    const CUresult status = TUNER_CUDA_STATUS(cuStreamQuery, stream);
    if (status != CUDA_ERROR_NOT_READY) tracer::require_success(status, "the kernel");
    return status == CUDA_SUCCESS;
  }

  bool has_sticky_error(Stream stream) override {
    return TUNER_CUDA_STATUS(cuStreamQuery, stream) >= CUDA_ERROR_ILLEGAL_ADDRESS;
  }

  bool blames_hardware(const std::runtime_error& error) const override {
    constexpr std::array faults{CUDA_ERROR_ECC_UNCORRECTABLE, CUDA_ERROR_NVLINK_UNCORRECTABLE,
                                CUDA_ERROR_DEVICE_UNAVAILABLE, CUDA_ERROR_NO_DEVICE};
    const auto* failed = dynamic_cast<const tracer::CudaError*>(&error);
    return failed != nullptr && std::ranges::count(faults, failed->status) != 0;
  }

  void synchronize(Stream stream) override { TUNER_CUDA(cuStreamSynchronize, stream); }
  void synchronize_all() override { TUNER_CUDA(cuCtxSynchronize); }

  std::uint32_t* make_gate() override {
    void* mapped = nullptr;  // NOLINT(misc-const-correctness): the driver writes it.
    TUNER_CUDA(cuMemHostAlloc, &mapped, sizeof(std::uint32_t), CU_MEMHOSTALLOC_DEVICEMAP);
    return new (mapped) std::uint32_t(0);
  }

  void wait_at(std::uint32_t* gate, std::uint32_t least, Stream stream) override {
    TUNER_CUDA(cuStreamWaitValue32, stream, std::bit_cast<CUdeviceptr>(gate), least,
               CU_STREAM_WAIT_VALUE_GEQ);
  }

  Event make_event() override {
    CUevent event = nullptr;
    TUNER_CUDA(cuEventCreate, &event, CU_EVENT_DEFAULT);
    return event;
  }

  void record(Event event, Stream stream) override { TUNER_CUDA(cuEventRecord, event, stream); }

  double microseconds_between(Event start, Event stop) override {
    float milliseconds = 0;
    TUNER_CUDA(cuEventElapsedTime, &milliseconds, start, stop);
    return 1000.0 * milliseconds;
  }

  Work capture_graph(const Work& work, Stream stream) override {
    // In the relaxed mode, PyTorch's allocator may still ask the driver for memory.
    TUNER_CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    bool is_whole = true;
    try {
      work();
    } catch (const std::exception&) {
      is_whole = false;
    }
    CUgraph graph = nullptr;
    CUgraphExec ready = nullptr;
    is_whole = TUNER_CUDA_STATUS(cuStreamEndCapture, stream, &graph) == CUDA_SUCCESS && is_whole &&
               TUNER_CUDA_STATUS(cuGraphInstantiate, &ready, graph, 0) == CUDA_SUCCESS;
    if (graph != nullptr) TUNER_CUDA_STATUS(cuGraphDestroy, graph);
    if (!is_whole) return {};
    const std::shared_ptr<CUgraphExec_st> owner(
        ready, [](CUgraphExec each) { TUNER_CUDA_STATUS(cuGraphExecDestroy, each); });
    TUNER_CUDA(cuGraphUpload, ready, stream);
    return [owner, stream] { TUNER_CUDA(cuGraphLaunch, owner.get(), stream); };
  }

  void mark_profile(bool starts) override {
    tracer::driver().function<CUresult()>(starts ? "cuProfilerStart" : "cuProfilerStop")();
  }

  Module load(Bytes binary) override {
    return {tracer::Module(binary).handle(), std::make_shared<const Bytes>(std::move(binary))};
  }

  Function find(const Module& module, const std::string& kernel) override {
    CUfunction found = nullptr;
    TUNER_CUDA(cuModuleGetFunction, &found, module.handle, kernel.c_str());
    return found;
  }

  std::vector<std::size_t> parameter_bytes(const Module& module,
                                           const std::string& kernel) override {
    std::vector<std::size_t> sizes;
    for (const auto place : tracer::parameter_layout(find(module, kernel))) {
      sizes.push_back(place.bytes);
    }
    return sizes;
  }

  void prepare(Function function, const KernelStep& launch) override {
    if (!launch.function_attributes.empty()) {
      tracer::set_attributes(function, launch.function_attributes);
    }
    tracer::allow_shared_bytes(function, launch.shared_bytes);
  }

  std::span<std::byte> encode(const TensorMap& map, void* address) override {
    return std::as_writable_bytes(
        std::span(tensor_maps_.emplace_back(encode_tiled(map, address)).get(), 1));
  }

  void launch(Function function, const KernelStep& launch, void** arguments,
              Stream stream) override {
    std::vector<CUlaunchAttribute> attributes;
    const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
      return attributes.emplace_back(CUlaunchAttribute{id, {}, {}}).value;
    };
    if (const auto [x, y, z] = launch.cluster; x * y * z != 1) {
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {x, y, z};
    }
    if (launch.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (launch.overlaps_previous) {
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
    }
    const CUlaunchConfig config{launch.grid.x,       launch.grid.y,
                                launch.grid.z,       launch.block.x,
                                launch.block.y,      launch.block.z,
                                launch.shared_bytes, stream,
                                attributes.data(),   static_cast<unsigned>(attributes.size())};
    TUNER_CUDA(cuLaunchKernelEx, &config, function, arguments, nullptr);
  }

  tracer::RingLayout lay_out_rings(const tracer::ObservedLaunch& launch) override {
    if (!rings_) {
      rings_ =
          std::make_unique<tracer::RecordBuffer>(tracer::ProbeKind::pipeline, ring_buffer_bytes);
    }
    return rings_->lay_out(launch);
  }

  void clear_rings(const tracer::RingLayout& rings, Stream stream) override {
    rings_->clear(rings, stream);
  }

  bool read_rings(const tracer::Rows& rows, std::span<std::uint32_t> words) override {
    return rings_->read(rows, words);
  }

  std::uint32_t warps_to_hold(const tracer::ObservedLaunch& launch) override {
    return tracer::warps_to_hold(launch);
  }

  ProbedFunction load_probed(const tracer::ObservedLaunch& launch, const Bytes& probed,
                             std::uint32_t least_warps, Stream stream) override {
    const tracer::ProbedFunction probed_function(launch, probed, least_warps);
    probed_function.copy_constants(stream);
    return {probed_function.function(), probed_function.occupancy_lost_percent()};
  }

 private:
  std::vector<std::unique_ptr<CUtensorMap>> tensor_maps_;
  std::unique_ptr<tracer::RecordBuffer> rings_;
};

}  // namespace

std::unique_ptr<Runtime> make_cuda_runtime() { return std::make_unique<CudaRuntime>(); }

}  // namespace tuner::harness
