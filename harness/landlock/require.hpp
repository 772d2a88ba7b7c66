#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace tuner::landlock {

/// Passes on the result of a system call, or throws its error.
template <class Result>
Result require(Result result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

}  // namespace tuner::landlock
