#include "platform/timed_step.hpp"

#include <fcntl.h>

#include <cstdio>
#include <cstdlib>

namespace tuner {

TimedStep::~TimedStep() {
  static const int file = [] {
    const char* path = std::getenv(timings_variable);
    // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the user chooses the file.
    return path == nullptr ? -1 : open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  }();
  if (file < 0) return;
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
  static_cast<void>(
      dprintf(file, "%.*s\t%.6f\n", static_cast<int>(name_.size()), name_.data(), time.count()));
}

}  // namespace tuner
