// Asks a task's plug-in for its tensors. No GPU is needed.
#pragma once

#include <tuner/v1/candidate.hpp>

#include "harness/build/toolchain.hpp"

namespace tuner::harness {

/// The plug-in's sources, less those that need cuDNN: only the reference calls them.
std::vector<SourceFile> oracle_sources(const TaskFile& task);

bool is_compiled(const SourceFile& source);

/// A `tuned::Tested` for each of the task's shapes, as lines of C++. Throws Unavailable.
std::string list_tested_shapes(const Toolchain& toolchain, const TaskFile& task,
                               const Device& device);

}  // namespace tuner::harness
