#include "tracer/runtime/cuda/pc_sampler.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <thread>

#include "platform/errors.hpp"
#include "tracer/runtime/cuda/counter_access.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t instructions_in_batch = 4096;
/// The default of 512 MB is slow to set up, and is taken from the program's memory.
constexpr std::size_t hardware_buffer_bytes = 128U << 20;
constexpr std::uint32_t log2_period_cycles = 11;
constexpr std::uint32_t worker_sleep_milliseconds = 5;
constexpr int most_readings = 20;

}  // namespace

template <class Parameters>
CUptiResult PcSampler::call(const char* function, Parameters parameters) const {
  parameters.size = sizeof(parameters);
  parameters.ctx = context_;
  return cupti_.function<CUptiResult(Parameters*)>(function)(&parameters);
}

PcSampler::PcSampler(const SharedLibrary& cupti)
    : cupti_(cupti), context_(current_context()), lock_(counters_lock_name()) {
  if (lock_.is_taken_elsewhere()) {
    throw Unavailable("another traced process has the GPU's counters");
  }
  require_counters(call<CUpti_PCSamplingEnableParams>("cuptiPCSamplingEnable"),
                   "enable its sampler");
  try {
    read_reason_names();
    configure();
  } catch (const Unavailable&) {
    call<CUpti_PCSamplingDisableParams>("cuptiPCSamplingDisable");
    throw;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the library that enabled it has this function.
PcSampler::~PcSampler() { call<CUpti_PCSamplingDisableParams>("cuptiPCSamplingDisable"); }

void PcSampler::start() {
  require_counters(call<CUpti_PCSamplingStartParams>("cuptiPCSamplingStart"), "start its sampler");
}

/// CUPTI lists each reason twice. The `_not_issued` variant counts cycles in which no warp issued.
void PcSampler::read_reason_names() {
  std::size_t count = 0;
  CUpti_PCSamplingGetNumStallReasonsParams counting{};
  counting.numStallReasons = &count;
  require_counters(call("cuptiPCSamplingGetNumStallReasons", counting), "count stall reasons");
  std::vector<std::uint32_t> indices(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
  std::vector<char*> pointers(count);
  std::ranges::transform(texts, pointers.begin(), [](auto& text) { return text.data(); });
  CUpti_PCSamplingGetStallReasonsParams naming{};
  naming.numStallReasons = count;
  naming.stallReasonIndex = indices.data();
  naming.stallReasons = pointers.data();
  require_counters(call("cuptiPCSamplingGetStallReasons", naming), "name stall reasons");
  if (count == 0) throw Unavailable("this machine shows none of the GPU's counters");

  constexpr std::string_view prefix = "smsp__pcsamp_warps_issue_stalled_";
  for (std::size_t at = 0; at < count; ++at) {
    const std::string_view name = pointers[at];
    if (name.starts_with(prefix) && !name.ends_with("_not_issued")) {
      reasons_[indices[at]] = name.substr(prefix.size());
    }
  }
  reason_storage_.resize(instructions_in_batch * count);
  instruction_storage_.resize(instructions_in_batch);
  for (std::size_t at = 0; at < instructions_in_batch; ++at) {
    instruction_storage_[at].size = sizeof(CUpti_PCSamplingPCData);
    instruction_storage_[at].stallReason = &reason_storage_[at * count];
  }
}

void PcSampler::configure() {
  data_.size = sizeof(data_);
  data_.collectNumPcs = instruction_storage_.size();
  data_.pPcData = instruction_storage_.data();
  std::vector<CUpti_PCSamplingConfigurationInfo> settings;
  const auto set = [&](CUpti_PCSamplingConfigurationAttributeType type) -> auto& {
    settings.emplace_back().attributeType = type;
    return settings.back().attributeData;
  };
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {
      log2_period_cycles};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE).hardwareBufferSizeData = {
      hardware_buffer_bytes};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE).collectionModeData = {
      CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL)
      .enableStartStopControlData = {1};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {
      &data_};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN)
      .workerThreadPeriodicSleepSpanData = {worker_sleep_milliseconds};
  CUpti_PCSamplingConfigurationInfoParams all{};
  all.numAttributes = settings.size();
  all.pPCSamplingConfigurationInfo = settings.data();
  require_counters(call("cuptiPCSamplingSetConfigurationAttribute", all), "set up its sampler");
}

bool PcSampler::take_counts(const std::string& kernel) {
  for (const CUpti_PCSamplingPCData& instruction :
       std::span(instruction_storage_).first(data_.totalNumPcs)) {
    if (instruction.functionName == nullptr || instruction.functionName != kernel) continue;
    for (const auto [index, samples] :
         std::span(instruction.stallReason, instruction.stallReasonCount)) {
      const auto reason = reasons_.find(index);
      if (reason == reasons_.end() || samples == 0) continue;
      counts_[{static_cast<std::uint32_t>(instruction.pcOffset), reason->second}] += samples;
    }
  }
  const bool any = data_.totalNumPcs > 0;
  hidden_samples_ += data_.nonUsrKernelsTotalSamples;
  data_.totalNumPcs = data_.nonUsrKernelsTotalSamples = 0;
  return any;
}

Sampling PcSampler::stop(const std::string& kernel) {
  counts_.clear();
  hidden_samples_ = 0;
  try {
    require_counters(call<CUpti_PCSamplingStopParams>("cuptiPCSamplingStop"), "stop its sampler");
    take_counts(kernel);
    CUpti_PCSamplingGetDataParams getting{};
    getting.pcSamplingData = &data_;
    // A CUPTI worker thread decodes the samples, and gives no signal when it has finished.
    for (int reading = 0; reading < most_readings; ++reading) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2 * worker_sleep_milliseconds));
      require_counters(call("cuptiPCSamplingGetData", getting), "read its samples");
      if (!take_counts(kernel) && !counts_.empty()) break;
    }
  } catch (const Unavailable& error) {
    return {{}, error.what()};
  }
  if (counts_.empty()) {
    return {{},
            hidden_samples_ > 0 ? "CUPTI withholds this kernel's samples"
                                : "no sample fell into the kernel"};
  }
  Sampling sampling{{}, ""};
  for (const auto& [key, samples] : counts_) {
    sampling.counts.push_back({key.first, key.second, samples});
  }
  return sampling;
}

}  // namespace tuner::tracer
