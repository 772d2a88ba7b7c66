// The one package that puts a program's winners in.
#pragma once

#include "harness/optimize/optimization.hpp"
#include "platform/storage/outputs.hpp"

namespace tuner::harness {

struct Winner {
  int iteration = 0;
  FileSet files;  ///< Its exported package, without the folders around that.
};

using Winners = std::map<std::string, Winner>;

/// Returns each task's confirmed winner, or else its seed if the program does not run that already.
Winners collect_winners(const Path& folder, const Optimization& optimization,
                        const SuiteFile& suite);

/// The files are those of a project that pip installs. They hold none of the program's values.
FileSet program_package_files(const Path& folder, const Optimization& optimization,
                              const Winners& winners, const std::vector<std::string>& tasks);

}  // namespace tuner::harness
