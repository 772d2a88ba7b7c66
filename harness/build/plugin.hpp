#pragma once

#include <vector>

#include "harness/build/toolchain.hpp"

namespace tuner::harness {

struct Plugin {
  Path file;
  std::vector<Path> library_folders;         ///< Where the libraries that it was built for lie.
  std::shared_ptr<const Project> project{};  ///< What a command task has in its place.
  Path data{};
};

/// Throws InputError if it does not compile, and Unavailable if a library is missing.
Plugin build_plugin(const PortableTask& task, const Toolchain& toolchain);

}  // namespace tuner::harness
