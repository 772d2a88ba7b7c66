#pragma once

namespace tuner {

/// Waits until fewer of these exist in this process than the machine has cores.
class CoreLease {
 public:
  CoreLease();
  CoreLease(const CoreLease&) = delete;
  CoreLease& operator=(const CoreLease&) = delete;
  ~CoreLease();
};

}  // namespace tuner
