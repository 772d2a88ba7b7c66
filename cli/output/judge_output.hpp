#pragma once

#include "platform/files.hpp"

namespace tuner::cli {

/// For `judge -o`. Throws InputError if its traces could not be saved, or would replace a file.
void check_judge_output(const Path& folder);

}  // namespace tuner::cli
