// A candidate and the reference are judged and traced alike, through this interface.
#pragma once

#include <memory>
#include <tuner/v1/candidate.hpp>
#include <tuner/v1/task.hpp>
#include <vector>

#include "harness/judge/workspace.hpp"
#include "tracer/metrics/tensor_map_sizes.hpp"
#include "tracer/runtime/cuda/interceptor.hpp"

namespace tuner::harness {

class Runnable {
 public:
  virtual ~Runnable() = default;

  /// Queues one run. `substitute` can replace one launch's kernel with a probed function. If it has
  /// a mark, the launches after that one may be left out.
  virtual void enqueue(tracer::Substitute substitute) = 0;

  /// See `Reference::deliver`. Only after this do the outputs hold a run's results.
  virtual void deliver() {}

  virtual std::vector<tracer::ObservedLaunch> launches() = 0;
  virtual Side side() const = 0;

  /// Whether a run is known to hold memsets or copies beside its launches.
  virtual bool has_memory_steps() const { return false; }

  /// Whether a run waits for the GPU, so that the host's time cannot be kept out of its own.
  virtual bool needs_host() const { return false; }

  virtual tracer::TensorMapSizes tensor_map_sizes(std::size_t /*launch*/) const { return {}; }

  const std::deque<GuardedMemory>& scratch() const { return scratch_; }

  void run(tracer::Substitute substitute = {}) {
    enqueue(substitute);
    deliver();
  }

  Work work(tracer::Substitute substitute = {}) {
    return [this, substitute] { enqueue(substitute); };
  }

 protected:
  std::deque<GuardedMemory> scratch_;
};

/// Wraps a task's reference, whose launches are opaque. Tracing it requires an interceptor. On the
/// candidate's side, it stands in for a seed that has not been written.
class ReferenceRunnable : public Runnable {
 public:
  ReferenceRunnable(std::unique_ptr<Reference> reference, Side side, Queue& queue,
                    tracer::Interceptor* interceptor)
      : reference_(std::move(reference)), side_(side), queue_(queue), interceptor_(interceptor) {}

  const Reference& reference() const { return *reference_; }

  /// It must have run once.
  void find_whether_it_needs_host() { needs_host_ = !queue_.can_queue(work()); }

  void enqueue(tracer::Substitute substitute) override {
    if (substitute.function == nullptr && substitute.mark == nullptr) {
      reference_->enqueue(queue_.stream());
    } else if (interceptor_->observe(work(), substitute).size() <= substitute.launch) {
      throw std::runtime_error("CUPTI did not report the reference's launch");
    }
  }

  void deliver() override { reference_->deliver(queue_.stream()); }
  std::vector<tracer::ObservedLaunch> launches() override { return interceptor_->observe(work()); }
  Side side() const override { return side_; }
  bool needs_host() const override { return needs_host_; }

 private:
  std::unique_ptr<Reference> reference_;
  Side side_;
  Queue& queue_;
  tracer::Interceptor* interceptor_;
  bool needs_host_ = false;
};

}  // namespace tuner::harness
