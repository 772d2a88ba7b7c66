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
//
// Every command works in the current folder. Before each risky step, the worker writes the answer
// that should apply if it dies in that step. Nothing that it or a kernel prints is ever parsed.
#pragma once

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

/// Holds the reason when the machine or the task is at fault. It overrules any answer.
constexpr const char* outage_file = "outage.txt";

/// The worker writes the outage file and exits with this if the plug-in rejects the task file.
constexpr int bad_task_status = 11;

constexpr const char* the_reference = "reference";

/// `describe` exits with this status if the vendor's driver is not installed.
constexpr int no_driver_status = 10;

}  // namespace tuner::harness::worker_protocol
