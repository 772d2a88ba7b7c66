#pragma once

namespace tuner {

/// The constructor blocks until this process holds fewer leases than the machine has cores.
class CoreLease {
 public:
  CoreLease();
  CoreLease(const CoreLease&) = delete;
  CoreLease& operator=(const CoreLease&) = delete;
  ~CoreLease();
};

}  // namespace tuner
