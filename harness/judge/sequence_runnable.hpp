#pragma once

#include <memory>
#include <vector>

#include "harness/job/recording.hpp"
#include "harness/judge/runnable.hpp"

namespace tuner::harness {

struct LoadedRecording {
  /// Throws the runtime's error if a binary does not load.
  explicit LoadedRecording(Recording given);

  Recording recording;  ///< Its binaries have moved into `modules`.
  std::vector<Runtime::Module> modules;
};

/// One case's launches, bound to a set of buffers.
class SequenceRunnable : public Runnable {
 public:
  /// `loaded` must outlive this. Throws InputError or the runtime's error if the launches do not
  /// fit the kernels, the buffers or the GPU.
  SequenceRunnable(const LoadedRecording& loaded, std::size_t case_index, const Buffers& buffers,
                   std::uint64_t guard_bytes, Queue& queue);

  void enqueue(tracer::Substitute substitute) override;
  std::vector<tracer::ObservedLaunch> launches() override;
  Side side() const override { return Side::candidate; }
  bool has_memory_steps() const override { return launches_.size() != steps_.size(); }
  tracer::TensorMapSizes tensor_map_sizes(std::size_t launch) const override;

  void replace_kernel(std::size_t launch, Runtime::Function function) {
    launches_.at(launch).function = function;
  }
  bool is_cooperative(std::size_t launch) const { return launches_.at(launch).step.cooperative; }

 private:
  struct BoundLaunch {
    const KernelStep& step;
    Runtime::Function function;
    std::vector<std::vector<std::uint8_t>> values{};
    std::vector<void*> arguments{};
  };

  DeviceAddress address_of(const Place& place) const;
  std::vector<std::uint8_t> with_addresses(const HostBytes& data) const;
  std::vector<std::uint8_t> value_of(const StepArgument& argument) const;
  const Runtime::Module& module(std::size_t binary) const;

  /// Each returns what queues the step. For a launch that is empty, and `launches_` has grown.
  Work bind(const KernelStep& step);
  Work bind(const FillStep& step) const;
  Work bind(const CopyStep& step) const;
  Work bind(const UploadStep& step);

  const LoadedRecording& loaded_;
  Queue& queue_;
  std::map<std::string, DeviceAddress> addresses_;
  std::deque<DeviceBuffer> uploads_;
  std::deque<BoundLaunch> launches_;
  std::vector<Work> steps_;
};

}  // namespace tuner::harness
