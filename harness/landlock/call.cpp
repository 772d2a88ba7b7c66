#include "harness/landlock/call.hpp"

#include <sys/ioctl.h>

#include <climits>
#include <span>
#include <string_view>

namespace tuner::landlock {

std::uint64_t Call::argument(std::size_t index) const {
  return std::span(notice_.data.args)[index];
}

std::string Call::bytes(std::size_t index, std::size_t size) const {
  const Descriptor memory(open((process_folder() + "/mem").c_str(), O_RDONLY | O_CLOEXEC), "mem");
  // If the thread has ended, its id may have been reused, so check that the call still waits.
  require(ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice_.id), "seccomp");
  std::string copy(size, '\0');
  const ssize_t count =
      pread(memory.number(), copy.data(), size, static_cast<off_t>(argument(index)));
  copy.resize(static_cast<std::size_t>(require(count, "mem")));
  return copy;
}

std::string Call::text(std::size_t index) const {
  const std::string copy = bytes(index, PATH_MAX);
  return copy.substr(0, copy.find('\0'));
}

Descriptor Call::find(const std::string& path, int folder, int flags) const {
  constexpr std::string_view self = "/proc/self/";
  std::string whole = path;
  if (path.starts_with(self)) {
    whole = process_folder() + '/' + path.substr(self.size());
  } else if (!path.starts_with('/')) {
    whole = process_folder() + (folder == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(folder));
    if (!path.empty()) whole += '/' + path;
  }
  const bool follows = path.empty() || (flags & AT_SYMLINK_NOFOLLOW) == 0;
  return {open(whole.c_str(), O_PATH | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW)), path};
}

void Call::give(const Descriptor& file, bool close_on_exec) const {
  const seccomp_notif_addfd gift{.id = notice_.id,
                                 .flags = SECCOMP_ADDFD_FLAG_SEND,
                                 .srcfd = static_cast<std::uint32_t>(file.number()),
                                 .newfd = 0,
                                 .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  require(ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &gift), "seccomp");
}

void Call::reply(int error, std::uint32_t flags) const {
  seccomp_notif_resp response{.id = notice_.id, .val = 0, .error = -error, .flags = flags};
  // This fails only if the thread no longer waits.
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace tuner::landlock
