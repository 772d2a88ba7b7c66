// The side of `tuner trace` that the injected library of every process talks to.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "platform/process/socket_server.hpp"
#include "tracer/capture/capture_folder.hpp"
#include "tracer/session/copied_launch.hpp"
#include "tracer/session/gpu_check.hpp"
#include "tracer/session/launch_copies.hpp"
#include "tracer/session/launch_selection.hpp"
#include "tracer/session/launch_tracer.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::tracer {

/// How traces get their metrics: from a private copy of each kernel's launch.
struct CopySetup {
  PrivateLaunch::Timeout experiment_time{3};  ///< For each kernel.
  const CaptureFolder* capture = nullptr;     ///< If the program relaunches this, it is the copy.
  CopyLimits limits{};
  Path cupti{};  ///< Without this library, no hardware counters are read.
};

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
  std::optional<CopySetup> copying{};
  bool full = false;  ///< See `SpliceOptions`.
};

class TraceServer {
 public:
  TraceServer(TraceSetup setup, const Path& folder, const Path& nvdisasm);

  Path socket() const { return server_->socket(); }

  /// Call once the program has ended. Processes that outlive it continue untraced. If `measures` is
  /// set, this runs the copies, which takes seconds for each.
  TracedProgram finish(const std::string& program_ending, bool measures = true);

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

    LaunchCopies::Key key() const;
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
  bool wants_copy(const Launch& launch);
  SpliceOptions splice_options(const protocol::SpliceRequest& request) const;
  /// Runs the copies, and gives each trace its metrics or the reason why it has none.
  void add_metrics(const CopySetup& copying);
  void measure(const Launch& launch, const CopySetup& copying, CopyContext& context);
  /// Sets the problem of each trace that has neither metrics nor a problem.
  void explain_missing_metrics(const std::string& otherwise);

  TraceSetup setup_;
  TraceFolder folder_;
  LaunchTracer tracer_;
  std::mutex mutex_;  ///< Ensures that one message is handled at a time.
  TracedProgram program_;
  std::vector<Launch> launches_;
  std::unique_ptr<LaunchCopies> copies_;  ///< Null unless the setup asks for copies.
  std::unique_ptr<SocketServer> server_;
};

}  // namespace tuner::tracer
