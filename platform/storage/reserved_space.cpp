#include "platform/storage/reserved_space.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace tuner {

bool ReservedSpace::acquire() {
  if (held_) return true;
  const int descriptor = open(file_.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor < 0) return false;
  held_ = posix_fallocate(descriptor, 0, static_cast<off_t>(bytes_)) == 0;
  close(descriptor);
  if (!held_) unlink(file_.c_str());
  return held_;
}

bool ReservedSpace::drop() noexcept {
  return std::exchange(held_, false) && unlink(file_.c_str()) == 0;
}

}  // namespace tuner
