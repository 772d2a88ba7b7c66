// What was counted and timed on a private copy of a launch. Only `dram` needs hardware counters.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tracer/metrics/occupancy.hpp"
#include "tracer/metrics/peaks.hpp"
#include "tracer/model/experiment.hpp"
#include "tracer/model/instruction_counts.hpp"
#include "tracer/model/source_map.hpp"

namespace tuner::tracer {

/// Distinct bytes of global memory.
struct TouchedBytes {
  std::uint64_t read = 0;
  std::uint64_t written = 0;
  std::uint64_t atomic = 0;
};

/// What hardware counters saw of one unprobed launch with warm caches.
struct DramBytes {
  std::uint64_t read = 0;
  std::uint64_t written = 0;
};

struct Metrics {
  Peaks peaks;
  Occupancy occupancy;
  double microseconds = 0;  ///< One unprobed launch in a burst, which is how the peaks are timed.
  std::vector<InstructionCounts> instructions;  ///< Those that ran, by offset.
  std::uint32_t left_out = 0;  ///< Basic blocks and accesses that had no room for a probe.
  std::vector<SourceText> lines;
  TouchedBytes touched;                   ///< In whole sectors, without what TMA moves.
  std::optional<TouchedBytes> necessary;  ///< The task's inputs and outputs, if it has a task.
  std::uint64_t tensor_map_bytes = 0;     ///< These two are `TensorMapSizes`.
  std::uint32_t tma_row_bytes = 0;
  std::vector<Experiment> experiments;
  std::optional<DramBytes> dram;  ///< Read only where it can show `l2_misses`.
};

void to_json(nlohmann::json& json, const TouchedBytes& value);
void from_json(const nlohmann::json& json, TouchedBytes& value);
void to_json(nlohmann::json& json, const DramBytes& value);
void from_json(const nlohmann::json& json, DramBytes& value);
void to_json(nlohmann::json& json, const Metrics& value);
/// Throws InputError if the metrics are inconsistent.
void from_json(const nlohmann::json& json, Metrics& value);

}  // namespace tuner::tracer
