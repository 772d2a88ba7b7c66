#pragma once

#include <memory>

#include "harness/config/executor_file.hpp"
#include "harness/executors/executor.hpp"

namespace tuner::harness {

/// Implements `ssh`, `slurm` and `command`. Each job starts one command, which reads a JobRequest
/// from stdin and prints an AnswerSet, so no shared file system is needed.
///
/// Queries the remote GPU's description immediately, and throws Unavailable if that fails.
std::unique_ptr<Executor> make_remote_executor(const ExecutorSettings& settings,
                                               const PortableTask& task);

}  // namespace tuner::harness
