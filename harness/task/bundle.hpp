// A command task's candidate is one text, like any other. Of several editable files, each follows a
// line such as
//
//     ==> kernels/matmul.py <==
#pragma once

#include "agent/interface/candidate.hpp"
#include "harness/task/project.hpp"

namespace tuner::harness {

/// The editable files as the user has them.
std::string bundle_of(const Project& project);

/// The contents of each editable file, with the line ends that it had. Throws InputError.
std::map<std::string, Bytes> unbundle(const Project& project, const std::string& source);

/// For `patch -p1` or `git apply` in the project's folder. A first line holds the knobs.
std::string patch_of(const Project& project, const agent::Candidate& candidate);

/// The source that the patch leads to. Throws InputError if it does not apply.
std::string apply_patch(const Project& project, const Path& patch);

}  // namespace tuner::harness
