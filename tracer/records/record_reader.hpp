// Builds a launch's trace from the memory that its probes wrote, on the GPU or elsewhere.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "tracer/model/probed_binary.hpp"
#include "tracer/records/summariser.hpp"

namespace tuner::tracer {

/// A strided memory region: `count` rows, `pitch_bytes` apart.
struct Rows {
  std::uint64_t address = 0;
  std::uint64_t pitch_bytes = 0;
  std::uint64_t row_bytes = 0;
  std::uint64_t count = 0;
};

/// Copies the rows into the span without padding. Returns whether they could be read.
using ReadRows = std::function<bool(const Rows&, std::span<std::uint32_t>)>;

struct RecordSource {
  ReadRows read;  ///< Called from several threads.
  Bytes parameters;
  std::uint32_t sm_count = 0;
  std::uint32_t tick_ns = 1;  ///< The period of the GPU's global timer.
};

/// Also fills in the kernel's name, its listing and the splice statistics.
Trace read_records(const ProbedBinary& kernel, const RecordSource& source,
                   const Retention& retention);

/// Throws std::runtime_error if the rings cannot be read.
Trace read_records(const ProbeTable& table, const RingLayout& rings, const RecordSource& source,
                   const Retention& retention);

}  // namespace tuner::tracer
