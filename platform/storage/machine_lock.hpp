#pragma once

#include <string>

namespace tuner {

/// Locks a name against all other processes on this machine, whoever owns them. The lock leaves no
/// file, and is released when its process ends.
class MachineLock {
 public:
  explicit MachineLock(const std::string& name);
  MachineLock(const MachineLock&) = delete;
  MachineLock& operator=(const MachineLock&) = delete;
  ~MachineLock();

  bool is_taken_elsewhere() const { return taken_elsewhere_; }

 private:
  int descriptor_;
  bool taken_elsewhere_ = false;
};

}  // namespace tuner
