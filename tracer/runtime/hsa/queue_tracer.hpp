// Replaces the kernels in a process's dispatch packets with their probed functions.
#pragma once

#include <set>
#include <span>
#include <thread>

#include "tracer/runtime/hsa/executables.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::tracer::hsa {

class QueueTracer {
 public:
  QueueTracer(const Api& api, Executables& executables, const char* socket);

  /// Forwards every packet, even if tracing it fails.
  void submit(hsa_agent_t agent, std::span<const hsa_kernel_dispatch_packet_t> packets,
              hsa_amd_queue_intercept_packet_writer write);
  void notice(const std::string& text);
  /// Waits until the pending launches are reported. Later launches run untraced.
  void finish();

 private:
  struct PendingLaunch {
    std::uint32_t launch = 0;
    std::uint64_t probed_function = 0;
    void* buffer = nullptr;
    hsa_signal_t end{};
  };

  /// Returns nothing if the launch is not wanted or is refused.
  std::optional<PendingLaunch> prepare(hsa_agent_t agent,
                                       const hsa_kernel_dispatch_packet_t& packet);
  std::optional<PendingLaunch> request(hsa_agent_t agent, const LoadedKernel& kernel,
                                       const LaunchShape& shape);
  void await_and_report(const PendingLaunch& pending);

  const Api& api_;
  Executables& executables_;
  std::mutex mutex_;  ///< Guards the members below, and each exchange on the channel.
  std::shared_ptr<const Channel> channel_;
  protocol::Settings settings_;
  std::set<std::pair<std::string, std::uint64_t>> unwanted_;
  std::vector<std::jthread> watchers_;
  bool stopped_ = false;
};

}  // namespace tuner::tracer::hsa
