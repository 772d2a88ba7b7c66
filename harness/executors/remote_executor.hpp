#pragma once

#include <memory>

#include "harness/config/executor_file.hpp"
#include "harness/executors/executor.hpp"

namespace tuner::harness {

/// For `ssh`, `slurm` and `command`. Each job starts one command, which reads the order on its
/// input and prints the delivery, so no file system need be shared.
///
/// Asks for the GPU's description at once, and throws Unavailable if none comes.
std::unique_ptr<Executor> make_remote_executor(const ExecutorSettings& settings,
                                               const PortableTask& task);

}  // namespace tuner::harness
