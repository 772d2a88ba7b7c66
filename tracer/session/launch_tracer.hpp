// The steps of tracing one launch. `tuner trace` and the judge both use them, and differ only in
// who launches the probed kernel between the first two.
#pragma once

#include "platform/medians.hpp"
#include "tracer/baselines/recompiler.hpp"
#include "tracer/instrument/backends.hpp"
#include "tracer/metrics/private_launch.hpp"
#include "tracer/records/record_reader.hpp"

namespace tuner::tracer {

/// A tool that will not be needed may be left empty.
struct Tools {
  Path nvdisasm;
  Path ptxas{};
};

/// What the launching side saw of a probed launch.
struct LaunchOutcome {
  std::string gpu;
  Ending ending = Ending::finished;
  std::optional<double> occupancy_lost_percent{};  ///< Set if the driver reports it.
  bool overlap_lost = false;
};

struct MetricsOptions {
  SpliceOptions source{};  ///< Without `rings`, only what says where the source is matters.
  /// The time for all of this trace's experiments. With none, only counts are taken.
  PrivateLaunch::Timeout experiment_time{3};
  std::optional<TouchedBytes> necessary{};
  TouchedBytes reachable{};  ///< The sizes of the buffers that it can use, if those are known.
  std::vector<ExperimentRequest> requests{};  ///< These run first.
  /// The traced launch's layout, as it was asked for. With it, the probes' overhead is measured
  /// too.
  std::optional<RingLayout> rings{};
  bool keeps_source_text = false;  ///< Even where no listing is kept.
};

class LaunchTracer {
 public:
  LaunchTracer(const Tools& tools, const Retention& retention)
      : backends_(tools.nvdisasm),
        recompiler_(tools.ptxas, tools.nvdisasm),
        retention_(retention) {}

  /// Starts decoding all of the binary's kernels in the background.
  void prefetch(const Bytes& binary) { backends_.of(binary).prefetch(binary, {}); }

  /// Step 1. If `ptx` is given, the probes are compiled into the PTX instead of being spliced.
  std::variant<ProbedBinary, Refusal> add_probes(const Bytes& binary, const std::string& kernel,
                                                 const RingLayout& rings,
                                                 const SpliceOptions& options,
                                                 const std::string& ptx = {});

  /// Step 2, once the probed kernel has ended.
  std::variant<Trace, Refusal> read_trace(const ProbedBinary& probed, const RecordSource& source,
                                          const LaunchOutcome& outcome) const;

  /// Step 3. Sets the trace's `metrics`, or its `metrics_problem`. `binary` is the unprobed one.
  void add_metrics(Trace& trace, const Bytes& binary, PrivateLaunch& launch,
                   const MetricsOptions& options);

 private:
  Backends backends_;
  nvidia::Recompiler recompiler_;
  Retention retention_;
};

/// The times of pairs of launches, one with probes and one without.
struct PairedTimes {
  Samples plain_microseconds;
  Samples probed_microseconds;

  /// Returns false if the pairs are too few, or vary so much that the launches must differ in work.
  bool are_comparable() const;

  double overhead_percent() const;
  double error_percent() const;  ///< One standard error.

  /// Sets the trace's overhead and its unprobed time.
  void add_to(Trace& trace) const;
};

}  // namespace tuner::tracer
