// The timer of command tasks. The driver loads it into their programs, through
// CUDA_INJECTION64_PATH.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <limits>
#include <mutex>

#include "harness/job/timer_protocol.hpp"
#include "platform/process/process.hpp"
#include "tracer/runtime/cuda/driver.hpp"
#include "tracer/runtime/cuda/watcher.hpp"

namespace tuner::harness {
namespace {

namespace protocol = timer_protocol;

#define TUNER_CUPTI(name, ...) \
  require_cupti(cupti_.function<decltype(name)>(#name)(__VA_ARGS__), #name)

void require_cupti(CUptiResult status, const char* call) {
  if (status != CUPTI_SUCCESS) {
    throw Unavailable(call + (" failed with status " + std::to_string(status)));
  }
}

/// The kernels, copies and memsets that the GPU ran in one interval.
struct Activity {
  std::uint64_t first_start_ns = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t last_end_ns = 0;
  std::vector<std::string> kernels;

  template <class Record>
  const Record& add(const CUpti_Activity* untyped) {
    const auto& record = *reinterpret_cast<const Record*>(untyped);
    first_start_ns = std::min(first_start_ns, record.start);
    last_end_ns = std::max(last_end_ns, record.end);
    return record;
  }
};

/// Runs the judge's L2 flush and clock kernels in the program's context.
class TimerKernels {
 public:
  void flush_l2() const {
    TUNER_CUDA_STATUS(cuCtxSetLimit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0);
    TUNER_CUDA_STATUS(cuCtxResetPersistingL2Cache);
    TUNER_CUDA(cuMemsetD8, filler_.address(), 0, filler_.bytes());
    launch("hash", 2048, 256, filler_.address(), filler_.bytes() / 8, std::uint64_t{0});
  }

  double megahertz() const {
    launch("read_clocks", 1, 1, std::uint64_t{20'000});
    std::array<std::uint64_t, 2> clocks{};
    TUNER_CUDA(cuMemcpyDtoH, clocks.data(), result_.address(), sizeof(clocks));
    return 1000 * static_cast<double>(clocks[0]) / static_cast<double>(clocks[1]);
  }

 private:
  void launch(const char* kernel, unsigned blocks, unsigned threads, auto... arguments) const {
    CUdeviceptr result = result_.address();
    std::array<void*, sizeof...(arguments) + 1> pointers{&arguments..., &result};
    TUNER_CUDA(cuLaunchKernel, kernels_.function(kernel), blocks, 1, 1, threads, 1, 1, 0, nullptr,
               pointers.data(), nullptr);
  }

  tracer::Module kernels_{read_file(environment_variable(protocol::kernels_variable))};
  tracer::DeviceMemory filler_{std::size_t{2} *
                               tracer::device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)};
  tracer::DeviceMemory result_{16};
};

class Timer {
 public:
  /// The timer is never destroyed, because the driver calls back until the process ends.
  static Timer& instance() {
    static auto* const only = new Timer;
    return *only;
  }

  void attach() {
    CUpti_SubscriberHandle subscriber = nullptr;
    TUNER_CUPTI(cuptiSubscribe, &subscriber, &on_call, nullptr);
    for (const auto id :
         {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop}) {
      TUNER_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    TUNER_CUPTI(cuptiActivityRegisterCallbacks, &lend_buffer, &take_buffer);
    for (const auto kind : {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMSET}) {
      TUNER_CUPTI(cuptiActivityEnable, kind);
    }
  }

 private:
  static constexpr std::size_t buffer_words = std::size_t{1} << 17;

  static void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* bytes,
                                   std::size_t* most_records) {
    *buffer = reinterpret_cast<std::uint8_t*>(new std::uint64_t[buffer_words]);
    *bytes = 8 * buffer_words;
    *most_records = 0;
  }

  static void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/,
                                   std::uint8_t* buffer, std::size_t /*bytes*/,
                                   std::size_t bytes_used) {
    instance().read(buffer, bytes_used);
    delete[] reinterpret_cast<std::uint64_t*>(buffer);
  }

  static void CUPTIAPI on_call(void* /*unused*/, CUpti_CallbackDomain /*domain*/,
                               CUpti_CallbackId id, const void* data) {
    if (static_cast<const CUpti_CallbackData*>(data)->callbackSite != CUPTI_API_ENTER) return;
    try {
      if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart) instance().start();
      if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop) instance().stop();
    } catch (const std::exception& error) {
      std::cerr << "tuner: this call is not timed: " << error.what() << '\n';
    }
  }

  /// Later versions of these records only add fields at the end.
  void read(std::uint8_t* buffer, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    auto* next =
        cupti_.function<decltype(cuptiActivityGetNextRecord)>("cuptiActivityGetNextRecord");
    for (CUpti_Activity* record = nullptr; next(buffer, bytes, &record) == CUPTI_SUCCESS;) {
      if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) seen_.add<CUpti_ActivityMemcpy6>(record);
      if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) seen_.add<CUpti_ActivityMemset4>(record);
      if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
      const char* name = seen_.add<CUpti_ActivityKernel10>(record).name;
      seen_.kernels.emplace_back(name != nullptr ? name : "");
    }
  }

  /// Waits for every stream, and returns the activity since the previous drain.
  Activity drain() {
    TUNER_CUDA(cuCtxSynchronize);
    TUNER_CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    const std::scoped_lock lock(mutex_);
    return std::exchange(seen_, {});
  }

  void start() {
    kernels_outside_ = drain().kernels.size();
    if (!timer_kernels_) timer_kernels_.emplace();
    if (environment_variable(protocol::l2_variable) == "cold") timer_kernels_->flush_l2();
    drain();
  }

  void stop() {
    if (!timer_kernels_) return;
    auto& probe = *timer_kernels_;
    Activity timed = drain();
    const std::uint64_t nanoseconds =
        timed.last_end_ns - std::min(timed.first_start_ns, timed.last_end_ns);
    const protocol::Region region{static_cast<double>(nanoseconds) / 1000, probe.megahertz(),
                                  std::move(timed.kernels), kernels_outside_};
    drain();
    std::ofstream(file_, std::ios::app) << dump(region) << '\n';
  }

  SharedLibrary cupti_ = tracer::Watcher::cupti_of_program();
  Path file_ = environment_variable(protocol::file_variable);
  std::mutex mutex_;
  Activity seen_;
  std::optional<TimerKernels> timer_kernels_;
  std::size_t kernels_outside_ = 0;
};

}  // namespace
}  // namespace tuner::harness

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  try {
    static std::once_flag attached;
    std::call_once(attached, [] { tuner::harness::Timer::instance().attach(); });
  } catch (const std::exception& error) {
    std::cerr << "tuner: this process is not timed: " << error.what() << '\n';
  }
  return 1;
}
