// The side of `tuner trace` that the injected library of every process talks to.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "platform/process/socket_server.hpp"
#include "tracer/session/gpu_check.hpp"
#include "tracer/session/launch_selection.hpp"
#include "tracer/session/launch_tracer.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::tracer {

struct TraceSetup {
  protocol::Settings settings;
  LaunchSelection selection;
  std::vector<SiteRequest> sites;
  Retention retention;
  TraceIndex index;
  std::function<void(const std::string&)> say;
  GpuCheck check_gpu;
  Sampling unsampled{};  ///< Each trace gets this if the settings disable sampling.
  /// If this is not empty, no other source is read: a sandboxed program's line tables could name
  /// our files.
  SourceFiles sources{};
  std::optional<Chip> chip{};  ///< Traces of launches on the same GPU get a copy.
};

class TraceServer {
 public:
  TraceServer(TraceSetup setup, const Path& folder, const Path& nvdisasm);

  Path socket() const { return server_.socket(); }

  /// Call once the program has ended. Processes that outlive it continue untraced.
  TracedProgram finish(const std::string& program_ending);

 private:
  struct Launch {
    protocol::SpliceRequest request;
    std::optional<ProbedBinary> probed;  ///< Kept until the launch has ended.
    std::string binary_sha256;
    std::optional<std::size_t> trace;
    PairedTimes times{};
    std::optional<Sampling> sampling{};
    std::uint32_t launches_in_chain = 0;  ///< Nonzero if `times` covers whole chains.
    std::optional<std::uint32_t> replaces{};
  };

  void serve(const Channel& channel);
  void answer(const Channel& channel, const protocol::Message& message);
  protocol::Probed splice(protocol::SpliceRequest request);
  /// Reads the launch's records and stores its trace. Returns its duration in nanoseconds.
  std::uint64_t collect(const Channel& channel, const protocol::Ended& ended);
  void store(Launch& launch, Trace trace);
  void refuse(const std::string& kernel, const std::string& reason);
  void notice(const std::string& text);
  /// Applies a launch's timings and samples to all traces of the same kernel and shape.
  void add_repeats(const Launch& repeated);

  TraceSetup setup_;
  TraceFolder folder_;
  LaunchTracer tracer_;
  std::mutex mutex_;  ///< Ensures that one message is handled at a time.
  TracedProgram program_;
  std::vector<Launch> launches_;
  SocketServer server_{std::bind_front(&TraceServer::serve, this)};
};

}  // namespace tuner::tracer
