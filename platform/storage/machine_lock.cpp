#include "platform/storage/machine_lock.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

namespace tuner {

// The name is that of a socket in Linux's abstract namespace. Nothing listens on it.
MachineLock::MachineLock(const std::string& name)
    : descriptor_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  if (descriptor_ < 0) return;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  name.copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  taken_elsewhere_ =
      bind(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 &&
      errno == EADDRINUSE;
}

MachineLock::~MachineLock() { close(descriptor_); }

}  // namespace tuner
