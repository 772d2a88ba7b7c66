#pragma once

#include <memory>

#include "harness/executors/executor.hpp"

namespace tuner::harness {

/// Answers from a campaign that ran on a GPU. Candidates are still decoded, analysed and spliced,
/// as a worker would. A job that was never recorded gets no number.
///
/// Null if the folder holds no live campaign of exactly this task, nor does the folder of its name
/// that an earlier release shipped.
std::unique_ptr<Executor> make_replay_executor(const Path& folder, const PortableTask& task);

}  // namespace tuner::harness
