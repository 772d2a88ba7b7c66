// A candidate as one file: its source, under a first line that holds its knobs.
//
//     // tuner knobs: BLOCK_M=128 STAGES=3
//
// In Python, that line begins with `#`.
#pragma once

#include <string>
#include <vector>

#include "harness/task/task_file.hpp"

namespace tuner::harness {

constexpr const char* cuda_winner_file = "best.cu";
constexpr const char* python_winner_file = "best.py";

bool is_python(const std::string& source);

std::string kernel_file_text(const agent::Candidate& candidate);

/// Returns one of the two names above, or "best.patch" for a command task.
std::string winner_file_name(bool is_command_task, const std::string& source);
std::string winner_file_text(const TaskFile& task, const agent::Candidate& candidate);

/// For a command task, the file is either a patch or the whole bundle. Knobs start at the task's
/// defaults, and are overridden by the file's knob line, if any, and then by `settings`
/// ("NAME=VALUE"). Throws InputError.
agent::Candidate read_kernel_file(const Path& file, const TaskFile& task,
                                  const std::vector<std::string>& settings);

}  // namespace tuner::harness
