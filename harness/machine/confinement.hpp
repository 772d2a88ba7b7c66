// Runs what a model wrote, or what reads it: with no network, no way to another process, and of the
// file system only the system's programs and libraries, and what is named here.
#pragma once

#include <string>
#include <vector>

#include "platform/process/process.hpp"

namespace tuner::harness {

/// `bubblewrap` (or `namespaces`), `landlock` or `none`. By default, the first of the two that
/// works.
constexpr const char* confinement_variable = "TUNER_CONFINEMENT";

struct View {
  std::vector<Path> readable{};
  std::vector<Path> writable{};  ///< Besides the command's folder.
  bool gpu = false;
};

/// One of the variable's values. Throws Unavailable if none works, and `none` was not asked for.
std::string find_confinement();

/// For this whole process, and before any thread is started.
void give_up_confinement();
bool is_confinement_given_up();

/// As `run`, and throws as `find_confinement`. The command's program must be in view. Unless
/// it has limits of its own, it gets three quarters of the machine's memory, and 4 GiB for a file.
Completion run_confined(Command command, const View& view);

/// The folders in which a program is installed: a toolkit, say, or a Python environment. A home
/// folder is never among them.
std::vector<Path> installation_of(const Path& program);

/// Those of a list such as PYTHONPATH that are neither a home folder nor the current one.
std::vector<Path> impersonal_folders(const std::string& variable);

/// nvcc's, its host compiler's, and those in which libraries are looked for.
std::vector<Path> toolchain_folders();

}  // namespace tuner::harness
