// Which files in a folder that a task names belong to the task.
#pragma once

#include "platform/files.hpp"

namespace tuner::harness {

/// Hidden files hold keys and history. A campaign holds other runs' kernels, and changes as it
/// runs.
bool is_left_out(const Path& path);

/// Logs, pages, traces and this process's own output. They change while a campaign runs.
bool is_output(const Path& file);

}  // namespace tuner::harness
