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

  /// Queues one run. `substitute` can replace one launch's kernel with a probed function.
  virtual void enqueue(tracer::Substitute substitute) = 0;

  virtual std::vector<tracer::ObservedLaunch> launches() = 0;
  virtual Side side() const = 0;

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
    if (substitute.function == nullptr) {
      reference_->enqueue(queue_.stream());
    } else {
      interceptor_->observe(work(), substitute);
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
