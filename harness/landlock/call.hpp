#pragma once

#include <fcntl.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <string>

#include "harness/landlock/descriptor.hpp"

namespace tuner::landlock {

/// A system call of a confined thread, which blocks until it gets a reply. See seccomp_unotify(2).
///
/// The process's other threads can change its memory meanwhile. So a call that is judged by data
/// behind a pointer must never `proceed`: the supervisor performs it, using the copy it checked.
class Call {
 public:
  Call(int listener, const seccomp_notif& notice) : listener_(listener), notice_(notice) {}

  int number() const { return notice_.data.nr; }
  std::uint64_t argument(std::size_t index) const;
  int integer(std::size_t index) const { return static_cast<int>(argument(index)); }

  /// The thread's folder in /proc.
  std::string process_folder() const { return "/proc/" + std::to_string(notice_.pid); }

  /// Copies the memory that argument `index` points to. The copy is short if the mapping ends.
  std::string bytes(std::size_t index, std::size_t size) const;
  std::string text(std::size_t index) const;

  /// Opens the file that this path names for the thread. An empty path names `folder` itself.
  Descriptor find(const std::string& path, int folder = AT_FDCWD, int flags = 0) const;

  void proceed() const { reply(0, SECCOMP_USER_NOTIF_FLAG_CONTINUE); }
  void succeed() const { reply(0, 0); }
  void fail(int error) const { reply(error, 0); }
  /// Completes the call, so that it returns a duplicate of this descriptor.
  void give(const Descriptor& file, bool close_on_exec) const;

 private:
  void reply(int error, std::uint32_t flags) const;

  int listener_;
  seccomp_notif notice_;
};

}  // namespace tuner::landlock
