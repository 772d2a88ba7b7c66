#pragma once

#include <optional>
#include <string>
#include <tuner/v1/task.hpp>
#include <vector>

#include "harness/worker/queue.hpp"

namespace tuner::harness {

struct Accuracy {
  double worst_error = 0;
  std::optional<std::string> complaint;  ///< Where and by how much, if beyond the tolerance.
};

/// The tensors of one shape, filled with inputs, and the oracle's answer to them.
class Workspace {
 public:
  /// `kernels` is the module of tensors.cu.
  Workspace(const tracer::Module& kernels, Queue& queue, const Task& task, const Shape& shape,
            DataType type, std::uint64_t seed);

  const Problem& problem() const { return problem_; }
  const Buffers& buffers() const { return buffers_; }

  /// Runs the work on outputs full of NaNs, so that an element left unwritten shows.
  void run_poisoned(const Work& work);

  Accuracy check_outputs(double tolerance);

  /// Runs both, and compares their outputs bit for bit.
  bool same_outputs(const Work& first, const Work& second);

 private:
  void* allocate(std::uint64_t bytes);

  template <class... Arguments>
  void launch(const char* kernel, Arguments... arguments);

  /// Runs a kernel whose last parameter points to a zeroed result.
  template <class Result, class... Arguments>
  Result ask(const char* kernel, Arguments... arguments);

  const tracer::Module& kernels_;
  Queue& queue_;
  Problem problem_;
  std::vector<tracer::DeviceMemory> memory_;
  std::vector<tracer::DeviceMemory> copies_;
  tracer::DeviceMemory result_{16};
  Buffers buffers_;
  Buffers expected_;
};

}  // namespace tuner::harness
