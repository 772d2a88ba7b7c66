#pragma once

#include <memory>

#include "harness/executors/executor.hpp"

namespace tuner::harness {

/// Replays the answers of a campaign that ran on a GPU. Candidates are still decoded, analysed and
/// spliced, as on a worker. A job that was never recorded gets the verdict `not_recorded`.
///
/// Returns null unless `folder`, or an earlier release's folder of the same name, holds a campaign
/// that ran exactly this task on a real GPU.
std::unique_ptr<Executor> make_replay_executor(const Path& folder, const PortableTask& task);

}  // namespace tuner::harness
