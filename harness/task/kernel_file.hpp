// A candidate as one file: its source, under a first line that holds its knobs.
//
//     // tuner knobs: BLOCK_M=128 STAGES=3
#pragma once

#include <string>
#include <vector>

#include "harness/task/task_file.hpp"

namespace tuner::harness {

std::string kernel_file_text(const agent::Candidate& candidate);

/// "best.cu", or for a command task "best.patch".
std::string winner_file_name(const TaskFile& task);
std::string winner_file_text(const TaskFile& task, const agent::Candidate& candidate);

/// For a command task, the file is a patch, or the editable text whole. Knobs start at the task's
/// defaults; the first line, if there is one, and then `settings`
/// ("NAME=VALUE") change them. Throws InputError.
agent::Candidate read_kernel_file(const Path& file, const TaskFile& task,
                                  const std::vector<std::string>& settings);

}  // namespace tuner::harness
