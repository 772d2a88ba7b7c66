#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "platform/process/process.hpp"

namespace tuner {

/// The user's own program. Unlike a `Command`, it has the terminal and the whole environment, and
/// while it lives, Ctrl-C and a request to end go to it and not to us. There is one at a time.
class ForegroundProgram {
 public:
  /// Throws InputError if there is no such program.
  static Path find(const std::string& name);

  ForegroundProgram(const std::vector<std::string>& words,
                    const std::map<std::string, std::string>& more_environment,
                    bool stdout_to_stderr);

  Completion wait() const;

 private:
  pid_t id_ = 0;
};

}  // namespace tuner
