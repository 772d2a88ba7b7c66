// The judge's own kernels, as calls. All of them only queue work.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "harness/device/guarded_memory.hpp"
#include "harness/device/queue.hpp"
#include "harness/job/accuracy.hpp"

namespace tuner::harness {

/// Waits for the GPU when it is called. All that were queued together cost one wait.
template <class Value>
using Reading = std::function<Value()>;

class CheckKernels {
 public:
  explicit CheckKernels(Queue& queue);

  void fill(const DeviceTensor& tensor, const Spread& spread, const Shape& shape,
            std::uint64_t seed);

  /// Writes the first `count` elements, from the first `from_count` over and over.
  void convert(const DeviceTensor& to, std::uint64_t count, const DeviceTensor& from,
               std::uint64_t from_count);

  /// It reads up to 7 bytes on either side.
  Reading<std::uint64_t> hash(const GuardedMemory& memory, std::uint64_t key);

  /// Where the bands were written to, if they were.
  Reading<std::optional<std::string>> scan_guards(const GuardedMemory& memory);

  /// The bound is for reals alone.
  Reading<Accuracy> compare(const DeviceTensor& actual, const DeviceTensor& expected, double bound);
  Reading<bool> differ(const GuardedMemory& first, const GuardedMemory& second);
  Reading<double> megahertz();

 private:
  using Words = std::array<std::uint64_t, 2>;

  template <class... Arguments>
  void launch(const char* kernel, std::uint64_t threads, Arguments... arguments);

  template <class... Arguments>
  Reading<Words> ask(const char* kernel, std::uint64_t threads, Arguments... arguments);

  std::uint64_t element(const DeviceTensor& tensor, std::uint64_t at);
  Reading<Accuracy> compare_exactly(const DeviceTensor& actual, const DeviceTensor& expected);

  Queue& queue_;
  Runtime::Module kernels_;
  std::array<Words, 1024> results_{};  ///< A ring, longer than all readings of one call.
  DeviceBuffer device_results_{sizeof(results_)};
  std::size_t asked_ = 0;
  std::size_t fetched_ = 0;
};

}  // namespace tuner::harness
