// The side of `tuner trace` that the injected library of every process talks to.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "harness/jobs/job.hpp"
#include "harness/programs/gpu_check.hpp"
#include "harness/programs/selection.hpp"
#include "harness/programs/switchboard.hpp"
#include "harness/programs/trace_folder.hpp"
#include "tracer/splice/splicer.hpp"

namespace tuner::harness {

struct TraceSetup {
  tracer::protocol::Settings settings;
  Selection selection;
  std::vector<tracer::SiteRequest> sites;
  tracer::Keeping keeping;
  TraceIndex index;
  std::function<void(const std::string&)> say;
  GpuCheck check_gpu;
  tracer::Sampling unsampled{};  ///< What each trace gets if the settings ask for no samples.
  /// If any are given, no other is read: a confined program's line tables could name a file of
  /// ours.
  tracer::SourceFiles sources{};
  std::optional<tracer::Chip> chip{};  ///< For the launches on its card.
};

class TraceServer {
 public:
  TraceServer(TraceSetup setup, const Path& folder, const Path& nvdisasm);

  Path socket() const { return switchboard_.socket(); }

  /// Once the program has ended. Processes that outlive it go on untraced.
  TracedProgram finish(const std::string& program_ending);

 private:
  struct Launch {
    tracer::protocol::Order order;
    std::optional<tracer::ProbedBinary> probed;  ///< Until it has ended.
    std::string binary_sha256;
    std::optional<std::size_t> trace;
    Samples plain;
    Samples with_probes;
    std::optional<tracer::Sampling> sampling{};
    std::uint32_t launches_in_chain = 0;  ///< See Timed.
    std::optional<std::uint32_t> replaces{};
  };

  void serve(const Channel& channel);
  void answer(const Channel& channel, const tracer::protocol::Message& message);
  tracer::protocol::Probed splice(tracer::protocol::Order order);
  /// Returns how long the launch took.
  std::uint64_t collect(const Channel& channel, const tracer::protocol::Ended& ended);
  void store(Launch& launch, tracer::Trace trace);
  void refuse(const std::string& kernel, const std::string& reason);
  void notice(const std::string& text);
  /// The repeats of the last traced launch stand for all of that kernel and shape.
  void add_repeats(const Launch& repeated);

  TraceSetup setup_;
  TraceFolder folder_;
  tracer::Splicer splicer_;
  std::mutex mutex_;  ///< One message is dealt with at a time.
  TracedProgram program_;
  std::vector<Launch> launches_;
  Switchboard switchboard_{std::bind_front(&TraceServer::serve, this)};
};

}  // namespace tuner::harness
