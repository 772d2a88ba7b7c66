#pragma once

#include <string>

namespace tuner {

/// Holds a name against all other processes of this machine, whoever owns them. It leaves no file,
/// and ends with its process.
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
