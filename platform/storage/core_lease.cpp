#include "platform/storage/core_lease.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace tuner {
namespace {

/// This avoids std::counting_semaphore, which can miss a wake-up in GCC 12.
struct Cores {
  std::mutex mutex;
  std::condition_variable freed;
  unsigned idle = std::max(std::thread::hardware_concurrency(), 1U);
};

Cores& cores() {
  static Cores all;
  return all;
}

}  // namespace

CoreLease::CoreLease() {
  std::unique_lock lock(cores().mutex);
  cores().freed.wait(lock, [] { return cores().idle > 0; });
  --cores().idle;
}

CoreLease::~CoreLease() {
  const std::scoped_lock lock(cores().mutex);
  ++cores().idle;
  cores().freed.notify_one();
}

}  // namespace tuner
