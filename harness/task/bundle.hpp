// A command task's candidate is a single text, like any other candidate. If there are several
// editable files, each one follows a heading such as
//
//     ==> kernels/matmul.py <==
#pragma once

#include "agent/interface/candidate.hpp"
#include "harness/task/project.hpp"

namespace tuner::harness {

/// Bundles the user's unedited files.
std::string bundle_of(const Project& project);

/// Splits a bundle into its files, and restores their original line endings. Throws InputError.
std::map<std::string, Bytes> unbundle(const Project& project, const std::string& source);

/// Makes a patch for `patch -p1` or `git apply` in the project's folder. Line 1 holds the knobs.
std::string patch_of(const Project& project, const agent::Candidate& candidate);

/// Returns the bundle of the patched files. Throws InputError if the patch does not apply.
std::string apply_patch(const Project& project, const Path& patch);

}  // namespace tuner::harness
