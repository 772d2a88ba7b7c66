#include "harness/landlock/supervisor.hpp"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>

#include "harness/landlock/call.hpp"

namespace tuner::landlock {
namespace {

using Path = std::filesystem::path;

constexpr std::size_t name_offset = offsetof(sockaddr_un, sun_path);
constexpr std::size_t most_unconnected_sockets = 256;

[[noreturn]] void refuse(int error) { throw std::system_error(error, std::generic_category()); }

ino_t inode_of(const Descriptor& file) {
  struct stat state{};
  require(fstat(file.number(), &state), "fstat");
  return state.st_ino;
}

void allow_if_target_confined(const Call& call, pid_t target) {
  const bool is_supervisor = exists(Path("/proc/self/task") / std::to_string(target));
  if (target <= 0 || is_supervisor || getpgid(target) != getpgrp()) refuse(ESRCH);
  call.proceed();
}

void set_priority(const Call& call) {
  if (call.integer(0) != PRIO_PROCESS) refuse(EPERM);
  if (call.integer(1) == 0) {
    call.proceed();
  } else {
    allow_if_target_confined(call, call.integer(1));
  }
}

/// cuInit fails unless it can name its threads in /proc/self/task/N/comm. A Landlock rule for that
/// would have to make all of /proc writable. Any other file is left to Landlock.
void open_for_writing(const Call& call) {
  const Path path = call.text(1);
  if (path.filename() != "comm" || path.parent_path().parent_path() != "/proc/self/task") {
    call.proceed();
    return;
  }
  const Path name = Path(call.process_folder()) / "task" / path.parent_path().filename() / "comm";
  call.give({open(name.c_str(), O_RDWR | O_CLOEXEC), name}, (call.integer(2) & O_CLOEXEC) != 0);
}

class Supervisor {
 public:
  explicit Supervisor(const FileRules& rules) {
    for (const Path& path : rules.writable) {
      if (is_directory(path)) own_folders_.push_back(canonical(path) / "");
    }
  }

  void decide(const Call& call) {
    switch (call.number()) {
      case SYS_openat:
        open_for_writing(call);
        return;
      case SYS_chmod:
        change_mode(call, call.find(call.text(0)), 1);
        return;
      case SYS_fchmod:
        change_mode(call, call.find("", call.integer(0)), 1);
        return;
      case SYS_fchmodat:
        change_mode(call, call.find(call.text(1), call.integer(0)), 2);
        return;
      case SYS_utimensat:
        change_times(call);
        return;
      case SYS_truncate:
        change_size(call);
        return;
      case SYS_socket:
        make_socket(call);
        return;
      case SYS_listen:
        note_listener(call);
        return;
      case SYS_connect:
        connect_socket(call);
        return;
      case SYS_setpriority:
        set_priority(call);
        return;
      default:
        allow_if_target_confined(call, call.integer(0));
        return;
    }
  }

 private:
  /// Returns a stable path to the file, or fails the call if it is outside the writable folders.
  std::string own_path(const Descriptor& file) const {
    const std::string place = std::filesystem::read_symlink(file.path()) / "";
    const auto holds = [&](const std::string& folder) { return place.starts_with(folder); };
    if (std::ranges::none_of(own_folders_, holds)) refuse(EACCES);
    return file.path();
  }

  void change_mode(const Call& call, const Descriptor& file, std::size_t mode_index) const {
    require(chmod(own_path(file).c_str(), static_cast<mode_t>(call.argument(mode_index))), "chmod");
    call.succeed();
  }

  void change_times(const Call& call) const {
    const Descriptor file =
        call.find(call.argument(1) == 0 ? "" : call.text(1), call.integer(0), call.integer(3));
    std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
    if (call.argument(2) != 0) {
      const std::string given = call.bytes(2, sizeof(times));
      std::memcpy(times.data(), given.data(), given.size());
    }
    require(utimensat(AT_FDCWD, own_path(file).c_str(), times.data(), 0), "utimensat");
    call.succeed();
  }

  void change_size(const Call& call) const {
    const Descriptor file = call.find(call.text(0));
    require(truncate(own_path(file).c_str(), static_cast<off_t>(call.argument(1))), "truncate");
    call.succeed();
  }

  /// The supervisor creates the socket and keeps a duplicate, so that it can connect it later. It
  /// cannot fetch one on demand, because containers forbid pidfd_getfd.
  void make_socket(const Call& call) {
    const int type = call.integer(1) & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (call.integer(0) != AF_UNIX || (type != SOCK_STREAM && type != SOCK_SEQPACKET)) {
      refuse(EACCES);
    }
    Descriptor made(socket(AF_UNIX, call.integer(1), call.integer(2)), "socket");
    call.give(made, (call.integer(1) & SOCK_CLOEXEC) != 0);
    if (unconnected_.size() == most_unconnected_sockets) unconnected_.erase(unconnected_.begin());
    const ino_t inode = inode_of(made);
    unconnected_.emplace(inode, std::move(made));
  }

  void note_listener(const Call& call) {
    if (const auto held = unconnected_.extract(inode_of(call.find("", call.integer(0))))) {
      sockaddr_un address{};
      socklen_t size = sizeof(address);
      require(getsockname(held.mapped().number(), reinterpret_cast<sockaddr*>(&address), &size),
              "getsockname");
      own_names_.emplace(std::data(address.sun_path),
                         std::min(size - name_offset, sizeof(address.sun_path)));
    }
    call.proceed();
  }

  /// Allows only a socket in a writable folder, or an abstract name that a confined process serves.
  void connect_socket(const Call& call) {
    const auto held = unconnected_.find(inode_of(call.find("", call.integer(0))));
    if (held == unconnected_.end()) refuse(EISCONN);
    const std::string given =
        call.bytes(1, std::min(static_cast<std::size_t>(call.integer(2)), sizeof(sockaddr_un)));
    if (given.size() <= name_offset) refuse(EINVAL);
    const auto connect_to = [&](const std::string& name) {
      sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
      const std::size_t size = name.copy(std::data(address.sun_path), sizeof(address.sun_path));
      require(connect(held->second.number(), reinterpret_cast<sockaddr*>(&address),
                      static_cast<socklen_t>(name_offset + size)),
              "connect");
    };
    const std::string name = given.substr(name_offset);
    if (name.front() != '\0') {
      connect_to(own_path(call.find(name.substr(0, name.find('\0')))));
    } else if (own_names_.contains(name)) {
      connect_to(name);
    } else {
      refuse(ECONNREFUSED);
    }
    unconnected_.erase(held);
    call.succeed();
  }

  std::vector<std::string> own_folders_;
  std::map<ino_t, Descriptor> unconnected_;
  std::set<std::string> own_names_;
};

}  // namespace

void supervise(int listener, const FileRules& rules) {
  Supervisor supervisor(rules);
  for (;;) {
    seccomp_notif notice{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) {
      if (errno == EINTR || errno == ENOENT) continue;  // A signal interrupted the call.
      return;
    }
    const Call call(listener, notice);
    try {
      supervisor.decide(call);
    } catch (const std::system_error& error) {
      call.fail(error.code().value());
    }
  }
}

}  // namespace tuner::landlock
