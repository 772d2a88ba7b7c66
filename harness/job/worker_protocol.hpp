// The protocol between an executor and tuner-worker.
//
//     tuner-worker describe                  writes gpu.json (first GPU) and gpus.txt (GPU count)
//     tuner-worker sample [CUPTI]            exits with 0 if stall reasons can be sampled
//     tuner-worker survey                    writes survey.json
//     tuner-worker health                    exits with 0 if the GPU still computes
//     tuner-worker answer NVDISASM PTXAS MEMOS
//                                            reads the job, writes answer.json
//     tuner-worker exercise MEMOS WHO CASE...
//                                            only runs WHO (a candidate's index, or `reference`) on
//                                            these cases, for a sanitizer or a profiler to watch
//     tuner-worker outer-blocks NVDISASM WHO CASE
//                                            runs a candidate, and then again with only the first
//                                            and the last block of each launch, for racecheck
//
// For a PyTorch task, `answer` runs inside Python, which loads libtuner-worker.so.
//
// If a candidate has host code, the worker first writes the problems and their values. The executor
// then records that code, writes the recordings, and last `recorded`. For a command task it writes
// all of these before the worker starts.
//
// If `other-jobs` exists, the GPU has other jobs too. A process then writes `wants-turn` before it
// first measures, and waits until `other-jobs` is gone. It has the GPU to itself until it exits.
//
// Every command works in the current folder. Before each risky step, the worker writes the answer
// that should apply if it dies in that step. Nothing that it or a kernel prints is ever parsed.
#pragma once

#include <string>

#include "harness/task/outage.hpp"

namespace tuner::harness::worker_protocol {

/// The worker uses HIP if this variable is `amd`, and CUDA otherwise.
constexpr const char* vendor_variable = "TUNER_WORKER_VENDOR";

constexpr const char* gpu_file = "gpu.json";
constexpr const char* gpu_count_file = "gpus.txt";
constexpr const char* survey_file = "survey.json";
constexpr const char* chip_file = "chip.json";  ///< Beside the job, if the chip is known.
/// Beside the job, if `sample` has failed. It holds the reason, and the worker does not try again.
constexpr const char* sampling_problem_file = "sampling-problem.txt";
constexpr const char* answer_file = "answer.json";
constexpr const char* exercised_file = "exercised";  ///< Written once `exercise` has run all cases.
constexpr const char* plugin_file = "plugin.so";

constexpr const char* problems_file = "problems.json";  ///< One for each case.
constexpr const char* recorded_file = "recorded";

constexpr const char* other_jobs_file = "other-jobs";
constexpr const char* wants_turn_file = "wants-turn";

constexpr const char* the_reference = "reference";

/// `who` is a candidate's index, or `the_reference`.
inline std::string recording_file(const std::string& who) { return who + ".recording"; }

/// An input's first bytes. They are repeated to fill it.
inline std::string values_file(std::size_t case_index, std::size_t input_index) {
  return "values-" + std::to_string(case_index) + '-' + std::to_string(input_index);
}

/// The last tracing problem of the answer that the worker writes before it traces.
constexpr const char* died_while_tracing = "the worker died while tracing";

/// `describe` exits with this status if the vendor's driver is not installed.
constexpr int no_driver_status = 10;

}  // namespace tuner::harness::worker_protocol
