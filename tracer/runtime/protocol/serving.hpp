// The messages between `tuner` and `tuner-relaunch --serve`. Each request gets one answer, which
// may be Failed.
#pragma once

#include <optional>
#include <variant>

#include "platform/process/channel.hpp"
#include "tracer/capture/capture.hpp"
#include "tracer/metrics/private_launch.hpp"
#include "tracer/records/record_reader.hpp"

namespace tuner::tracer::serving {

constexpr const char* flag = "--serve";

/// Replaces the launch that is served, and runs the new one once. Answered by its Facts.
struct Restore {
  std::string folder;  ///< It holds the chunks.
  Capture capture;
  std::uint64_t scratch_address = 0;  ///< If this is 0, any address will do.
  double timeout_seconds = 0;
  std::uint64_t bytes_in_chunk = chunk_bytes;
};

/// Answered by Counters.
struct Count {
  Bytes binary;
  std::uint64_t words = 0;
  bool with_maps = false;
  double timeout_seconds = 0;
};

/// Answered by Times.
struct Time {
  std::optional<Bytes> binary;  ///< Without one, the original is timed in both turns.
  double timeout_seconds = 0;
  bool must_restore = false;
  bool is_brief = false;  ///< See `Turns`.
};

/// Allocates memory for probes' records, or reuses it. Answered by Reserved.
struct Reserve {
  std::uint64_t bytes = 0;
};

struct Reserved {
  std::uint64_t address = 0;
};

/// Runs a probed binary once. Its rings must lie in the reserved memory. Answered by empty Records.
struct Record {
  Bytes binary;
  RingLayout rings;
  double timeout_seconds = 0;
};

/// Answered by Records.
struct ReadRecords {
  Rows rows;
};

struct Records {
  Bytes bytes{};
};

/// Answered by DramBytes. The profiler may slow later launches down, so the process then ends,
/// whatever its answer. It ends without one after `timeout_seconds`.
struct ReadDram {
  std::string cupti;  ///< The library's path.
  double timeout_seconds = 0;
  bool must_restore = false;
};

struct Failed {
  std::string reason;
  bool ends_process = false;
  bool new_process_may_succeed = false;
};

using Message = std::variant<Failed, Restore, Count, Time, ReadDram, PrivateLaunch::Facts,
                             PrivateLaunch::Counters, PrivateLaunch::Times, DramBytes, Reserve,
                             Reserved, Record, ReadRecords, Records>;

void send(const Channel& channel, const Message& message);

/// Returns nothing once the other side has disconnected.
std::optional<Message> receive(const Channel& channel);

}  // namespace tuner::tracer::serving
