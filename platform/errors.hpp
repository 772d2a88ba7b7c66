// The two reasons to stop that are not the tool's own fault. Each has its exit code.
#pragma once

#include <stdexcept>

namespace tuner {

/// The user's command or file is wrong. The message names the cause and, where it can, the fix.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A GPU, a tool or a server is missing or not answering. The message says what to do.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tuner
