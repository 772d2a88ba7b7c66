#pragma once

#include <functional>
#include <span>
#include <variant>

#include "tracer/model/experiment.hpp"
#include "tracer/model/instruction_counts.hpp"
#include "tracer/model/probed_binary.hpp"

namespace tuner::tracer {

/// A binary with counting probes.
struct CountingBinary {
  Bytes binary;
  std::size_t counter_words = 0;
  std::uint32_t left_out = 0;  ///< Basic blocks and accesses that have no probe.
  /// Turns the counters into one row for each instruction, whether it ran or not.
  std::function<std::vector<InstructionCounts>(std::span<const std::uint32_t>)> read;
};

struct ExperimentBinaries {
  Bytes timed;
  CountingBinary counting;  ///< The same edit, to check that the warps' paths are as they were.
};

/// Rewrites one kernel for a private copy of its launch.
class Rewriter {
 public:
  virtual ~Rewriter() = default;

  /// A row's `line` is an index into this map's lines.
  virtual const SourceMap& source() const = 0;

  virtual std::variant<CountingBinary, Refusal> with_counting_probes() const = 0;

  /// `counts` is what the counting probes gave.
  virtual std::variant<ExperimentBinaries, Refusal> with_experiment(
      const Experiment& experiment, const std::vector<InstructionCounts>& counts) const = 0;
};

/// Where a rewritten kernel will run.
struct RewriteTarget {
  std::uint64_t scratch_address = 0;
  std::uint32_t warps_per_block = 1;
  std::uint32_t warps_to_hold = 1;  ///< It matters only if the blocks may wait for each other.
};

}  // namespace tuner::tracer
