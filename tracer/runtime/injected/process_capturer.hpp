// `tuner capture` inside the user's process. The chosen launch runs once, in its own stream, as a
// twin that marks what it touches. Whatever goes wrong here, the launch goes ahead.
#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "tracer/runtime/injected/checkpoint.hpp"
#include "tracer/runtime/injected/selector.hpp"

namespace tuner::tracer {

class ProcessCapturer {
 public:
  ProcessCapturer(std::shared_ptr<const Channel> channel, const SharedLibrary& cupti);

  /// At the process's exit: waits until the capture has left the GPU.
  void finish();

 private:
  void on_call(const DriverCall& call);
  void enter_launch(const LaunchCall& launch);
  void begin(const ObservedLaunch& observed, const LaunchCall& launch);
  void leave_launch(CUresult result);
  void upload();
  /// Turns a failure into a refusal of the kernel.
  void attempt(const std::string& kernel, const std::function<void()>& work);

  std::shared_ptr<const Channel> channel_;
  /// Held from the chosen launch's start to its end, so that no other thread changes its memory.
  std::mutex gate_;
  std::atomic<std::thread::id> holder_;
  std::atomic<bool> stopped_ = false;
  bool has_told_of_graphs_ = false;
  std::unique_ptr<Checkpoint> checkpoint_;
  /// Freeing memory waits for the GPU, which the program may keep busy until we let it go on.
  std::vector<std::unique_ptr<Checkpoint>> abandoned_;
  std::vector<AddressRange> missed_;
  std::chrono::steady_clock::time_point held_since_;
  std::shared_future<void> upload_;
  Watcher watcher_;
  Selector selector_;
};

}  // namespace tuner::tracer
