#include "tracer/runtime/relaunch/dram_counters.hpp"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <array>
#include <cmath>
#include <vector>

#include "platform/errors.hpp"
#include "platform/storage/machine_lock.hpp"
#include "tracer/runtime/cuda/counter_access.hpp"
#include "tracer/runtime/cuda/driver.hpp"

// Calls a function with the given members of its parameters, and returns the parameters. CUPTI's
// size of a structure leaves out the padding at its end, so it is not `sizeof`.
#define TUNER_PROFILER(name, Parameters, ...) \
  call<decltype(name)>(#name, Parameters{.structSize = Parameters##_STRUCT_SIZE, __VA_ARGS__})

// CUPTI wants the members that are not named to be zero.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace tuner::tracer {
namespace {

using Image = std::vector<std::uint8_t>;

/// The two counters fit in one pass, so this only bounds the loop.
constexpr int most_passes = 4;

/// CUPTI loads the metrics' library by its name alone, which fails if their folder is not on the
/// loader's path, as with NVIDIA's wheels. A library that is already loaded is found.
SharedLibrary load_cupti(const Path& cupti) {
  const Path metrics = canonical(cupti).parent_path() / "libnvperf_host.so";
  if (exists(metrics)) const SharedLibrary loaded(metrics);
  return SharedLibrary(cupti);
}

/// One session with one user range. Kernel replay is not used, since it would save and restore all
/// of the GPU's memory, and so empty the caches.
class RangeProfiler {
 public:
  explicit RangeProfiler(const SharedLibrary& cupti) : cupti_(cupti) {
    TUNER_PROFILER(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
    choose_counters();
    enable();
  }

  /// Returns whether that was the last pass.
  bool run_pass(const std::function<void()>& prepare, const std::function<void()>& launch) {
    TUNER_PROFILER(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
                   .pRangeProfilerObject = profiler_);
    prepare();
    // A range belongs to no stream, so these waits keep the launch, and nothing else, inside it.
    synchronize();
    TUNER_PROFILER(cuptiRangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params,
                   .pRangeProfilerObject = profiler_, .pRangeName = "launch");
    synchronize();
    launch();
    synchronize();
    TUNER_PROFILER(cuptiRangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params,
                   .pRangeProfilerObject = profiler_);
    return TUNER_PROFILER(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
                          .pRangeProfilerObject = profiler_)
               .isAllPassSubmitted != 0;
  }

  DramBytes finish() {
    synchronize();
    TUNER_PROFILER(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params,
                   .pRangeProfilerObject = profiler_);
    const auto decoded = TUNER_PROFILER(
        cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo_Params,
        .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size());
    if (decoded.numTotalRanges != 1) throw Unavailable("CUPTI's profiler lost the launch");
    std::array<double, 2> bytes{};
    TUNER_PROFILER(cuptiProfilerHostEvaluateToGpuValues,
                   CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = host_,
                   .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size(),
                   .rangeIndex = 0, .ppMetricNames = names_.data(), .numMetrics = names_.size(),
                   .pMetricValues = bytes.data());
    TUNER_PROFILER(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params,
                   .pRangeProfilerObject = profiler_);
    // A counter that was not collected evaluates to NaN.
    for (const double value : bytes) {
      if (!std::isfinite(value) || value < 0) throw Unavailable("DRAM's counters have no value");
    }
    return {.read = static_cast<std::uint64_t>(bytes[0]),
            .written = static_cast<std::uint64_t>(bytes[1])};
  }

 private:
  template <class Function, class Parameters>
  Parameters call(const char* name, Parameters parameters) const {
    require_counters(cupti_.function<Function>(name)(&parameters),
                     (std::string("run ") + name).c_str());
    return parameters;
  }

  static void synchronize() { TUNER_CUDA(cuCtxSynchronize); }

  void choose_counters() {
    CUdevice device = 0;
    TUNER_CUDA(cuCtxGetDevice, &device);
    const auto chip = TUNER_PROFILER(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                                     .deviceIndex = static_cast<std::size_t>(device));
    available_.resize(TUNER_PROFILER(cuptiProfilerGetCounterAvailability,
                                     CUpti_Profiler_GetCounterAvailability_Params, .ctx = context_)
                          .counterAvailabilityImageSize);
    TUNER_PROFILER(cuptiProfilerGetCounterAvailability,
                   CUpti_Profiler_GetCounterAvailability_Params, .ctx = context_,
                   .counterAvailabilityImageSize = available_.size(),
                   .pCounterAvailabilityImage = available_.data());
    host_ =
        TUNER_PROFILER(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                       .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                       .pChipName = chip.pChipName, .pCounterAvailabilityImage = available_.data())
            .pHostObject;
    TUNER_PROFILER(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
                   .pHostObject = host_, .ppMetricNames = names_.data(),
                   .numMetrics = names_.size());
    config_.resize(TUNER_PROFILER(cuptiProfilerHostGetConfigImageSize,
                                  CUpti_Profiler_Host_GetConfigImageSize_Params,
                                  .pHostObject = host_)
                       .configImageSize);
    TUNER_PROFILER(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
                   .pHostObject = host_, .configImageSize = config_.size(),
                   .pConfigImage = config_.data());
  }

  void enable() {
    profiler_ =
        TUNER_PROFILER(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, .ctx = context_)
            .pRangeProfilerObject;
    data_.resize(TUNER_PROFILER(cuptiRangeProfilerGetCounterDataSize,
                                CUpti_RangeProfiler_GetCounterDataSize_Params,
                                .pRangeProfilerObject = profiler_, .pMetricNames = names_.data(),
                                .numMetrics = names_.size(), .maxNumOfRanges = 1,
                                .maxNumRangeTreeNodes = 1)
                     .counterDataSize);
    TUNER_PROFILER(cuptiRangeProfilerCounterDataImageInitialize,
                   CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                   .pRangeProfilerObject = profiler_, .counterDataSize = data_.size(),
                   .pCounterData = data_.data());
    TUNER_PROFILER(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
                   .pRangeProfilerObject = profiler_, .configSize = config_.size(),
                   .pConfig = config_.data(), .counterDataImageSize = data_.size(),
                   .pCounterDataImage = data_.data(), .range = CUPTI_UserRange,
                   .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
                   .minNestingLevel = 1, .passIndex = 0, .targetNestingLevel = 1);
  }

  SharedLibrary cupti_;
  CUcontext context_ = current_context();
  std::array<const char*, 2> names_{"dram__bytes_read.sum", "dram__bytes_write.sum"};
  Image available_;
  Image config_;
  Image data_;
  CUpti_Profiler_Host_Object* host_ = nullptr;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
};

}  // namespace

DramBytes read_dram_counters(const Path& cupti, const std::function<void()>& prepare,
                             const std::function<void()>& launch) {
  const MachineLock lock(counters_lock_name());
  if (lock.is_taken_elsewhere()) throw Unavailable("another traced process has the GPU's counters");
  RangeProfiler profiler(load_cupti(cupti));
  for (int pass = 0; pass < most_passes; ++pass) {
    if (profiler.run_pass(prepare, launch)) return profiler.finish();
  }
  throw Unavailable("DRAM's counters need too many passes");
}

}  // namespace tuner::tracer
