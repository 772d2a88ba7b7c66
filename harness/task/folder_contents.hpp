// Decides which files of a project or data folder count as part of the task.
#pragma once

#include "platform/files.hpp"

namespace tuner::harness {

/// Excludes hidden files (secrets, history), caches, Python environments, build trees, studies and
/// campaigns. A campaign's folder holds other runs' kernels, and changes as it runs.
bool is_left_out(const Path& path);

/// Matches logs, HTML pages, traces and this process's output, which change during a campaign.
bool is_output(const Path& file);

}  // namespace tuner::harness
