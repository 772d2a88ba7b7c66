// The side of `tuner capture` that the injected library of every process talks to.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/programs/gpu_check.hpp"
#include "harness/programs/selection.hpp"
#include "harness/programs/switchboard.hpp"
#include "tracer/capture/capture_folder.hpp"

namespace tuner::harness {

struct CaptureSetup {
  KernelPattern kernel;
  std::uint64_t skip = 0;
  Path nvdisasm;
  std::string driver;
  std::string command;
  std::function<void(const std::string&)> say;
  GpuCheck check_gpu;
};

struct CaptureOutcome {
  std::optional<tracer::Capture> capture;
  std::vector<std::string> problems;
};

/// Takes the first launch that is chosen. If that fails, it tries a few later ones.
class CaptureServer {
 public:
  CaptureServer(CaptureSetup setup, const Path& folder);

  Path socket() const { return switchboard_.socket(); }

  /// Once the program has ended.
  CaptureOutcome finish();

 private:
  void serve(const Channel& channel);
  void answer(const Channel& channel, const tracer::protocol::Message& message);
  tracer::protocol::Decision decide(const Channel& channel, const tracer::protocol::Offer& offer);
  tracer::protocol::Checked splice(const tracer::protocol::CheckOrder& order) const;
  void store(const Channel& channel, tracer::Capture capture);
  void complain(const std::string& problem);
  void give_up_on(const Channel& channel, const std::string& problem);

  CaptureSetup setup_;
  tracer::CaptureWriter writer_;
  std::mutex mutex_;
  Selection selection_;
  const Channel* attempting_ = nullptr;
  int attempts_ = 0;
  CaptureOutcome outcome_;
  Switchboard switchboard_{std::bind_front(&CaptureServer::serve, this)};
};

}  // namespace tuner::harness
