#pragma once

#include <sys/types.h>

#include "platform/files.hpp"

namespace tuner {

/// A temporary folder that is removed even if this process is killed, by a child that waits for it
/// to end. Throws std::system_error if the child cannot start.
class WatchedFolder {
 public:
  WatchedFolder();
  WatchedFolder(const WatchedFolder&) = delete;
  WatchedFolder& operator=(const WatchedFolder&) = delete;
  ~WatchedFolder();

  const Path& path() const { return folder_.path(); }

 private:
  TemporaryFolder folder_;
  int pipe_ = -1;  ///< The child removes the folder once this is closed.
  pid_t child_ = 0;
};

}  // namespace tuner
