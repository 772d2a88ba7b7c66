#pragma once

#include <memory>
#include <vector>

#include "harness/judge/runnable.hpp"

namespace tuner::harness {

/// A candidate's plan, bound to one shape's buffers.
class CandidateRunnable : public Runnable {
 public:
  /// Throws InputError or the runtime's error if the plan does not fit the kernels, the buffers or
  /// the GPU.
  CandidateRunnable(Runtime::Module module, Plan plan, Buffers buffers, std::uint64_t guard_bytes,
                    Queue& queue);

  void enqueue(tracer::Substitute substitute) override;
  std::vector<tracer::ObservedLaunch> launches() override;
  Side side() const override { return Side::candidate; }
  bool clears_scratch() const override;
  std::uint64_t tensor_map_bytes(std::size_t launch) const override;

 private:
  struct BoundLaunch {
    Runtime::Function function;
    std::vector<void*> arguments;
  };

  BoundLaunch bind(Launch& launch);
  void*& buffer(const std::string& name);

  Runtime::Module module_;
  Plan plan_;
  Buffers buffers_;
  Queue& queue_;
  std::vector<BoundLaunch> bound_;
};

}  // namespace tuner::harness
