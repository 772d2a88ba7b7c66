// A candidate and the reference are judged and traced alike, through this interface.
#pragma once

#include <memory>
#include <tuner/v1/candidate.hpp>
#include <tuner/v1/task.hpp>
#include <vector>

#include "harness/judge/workspace.hpp"
#include "tracer/runtime/cuda/interceptor.hpp"

namespace tuner::harness {

class Runnable {
 public:
  virtual ~Runnable() = default;

  /// Queues one run. `substitute` can replace one launch's kernel with a probed function. If it has
  /// a mark, the launches after that one may be left out.
  virtual void enqueue(tracer::Substitute substitute) = 0;

  virtual std::vector<tracer::ObservedLaunch> launches() = 0;
  virtual Side side() const = 0;

  /// Whether a run is known to clear memory before its launches.
  virtual bool clears_scratch() const { return false; }

  /// See `PrivateLaunch::Facts`.
  virtual std::uint64_t tensor_map_bytes(std::size_t /*launch*/) const { return 0; }

  const std::deque<GuardedMemory>& scratch() const { return scratch_; }

  Work work(tracer::Substitute substitute = {}) {
    return [this, substitute] { enqueue(substitute); };
  }

 protected:
  std::deque<GuardedMemory> scratch_;
};

/// Wraps a task's reference, whose launches are opaque. Tracing it requires an interceptor.
class ReferenceRunnable : public Runnable {
 public:
  ReferenceRunnable(std::unique_ptr<Reference> reference, Queue& queue,
                    tracer::Interceptor* interceptor)
      : reference_(std::move(reference)), queue_(queue), interceptor_(interceptor) {}

  const Reference& reference() const { return *reference_; }

  void enqueue(tracer::Substitute substitute) override {
    if (substitute.function == nullptr && substitute.mark == nullptr) {
      reference_->enqueue(queue_.stream());
    } else if (interceptor_->observe(work(), substitute).size() <= substitute.launch) {
      throw std::runtime_error("CUPTI did not report the reference's launch");
    }
  }

  std::vector<tracer::ObservedLaunch> launches() override { return interceptor_->observe(work()); }
  Side side() const override { return Side::reference; }

 private:
  std::unique_ptr<Reference> reference_;
  Queue& queue_;
  tracer::Interceptor* interceptor_;
};

}  // namespace tuner::harness
