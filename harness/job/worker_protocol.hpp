// How an executor and tuner-worker talk.
//
//     tuner-worker describe                  writes gpu.json, of the first, and gpus.txt
//     tuner-worker sample CUPTI              exits with 0 if stall reasons can be sampled
//     tuner-worker survey                    writes survey.json
//     tuner-worker health                    exits with 0 if the GPU still computes
//     tuner-worker answer NVDISASM PTXAS MEMOS
//                                            reads the job, writes answer.json
//     tuner-worker exercise MEMOS WHO CASE...
//                                            only runs an entrant, by its number, or `reference` on
//                                            these cases, for a sanitizer or a profiler to watch
//
// All work in the current folder. The worker rewrites its answer before each risky step, to what
// should stand if it dies there. Nothing that it or a kernel prints is ever parsed.
#pragma once

namespace tuner::harness::worker_protocol {

/// `amd` for HIP; otherwise it uses CUDA.
constexpr const char* vendor_variable = "TUNER_WORKER_VENDOR";

constexpr const char* gpu_file = "gpu.json";
constexpr const char* gpu_count_file = "gpus.txt";
constexpr const char* survey_file = "survey.json";
constexpr const char* chip_file = "chip.json";  ///< Beside the job, if the chip is known.
constexpr const char* answer_file = "answer.json";
constexpr const char* exercised_file = "exercised";  ///< Written once `exercise` has run all cases.
constexpr const char* plugin_file = "plugin.so";

/// Holds the reason when the machine or the task is at fault. It overrules any answer.
constexpr const char* outage_file = "outage.txt";

/// The exit status that goes with an outage when the plug-in rejects what the task file says.
constexpr int bad_task_status = 11;

constexpr const char* the_reference = "reference";

/// The exit status of `describe` on a machine with no driver of the vendor's.
constexpr int no_driver_status = 10;

}  // namespace tuner::harness::worker_protocol
