#include "platform/new_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace tuner {

bool make_new_file(const Path& path) {
  const int made = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (made >= 0) {
    close(made);
    return true;
  }
  if (errno == EEXIST) return false;
  throw std::filesystem::filesystem_error("cannot write", path, {errno, std::generic_category()});
}

}  // namespace tuner
