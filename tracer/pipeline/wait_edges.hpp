// Matches each wait that blocked with the arrival that ended it, within one block.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "tracer/trace/tracks.hpp"

namespace tuner::tracer {

/// On an H100, a wait that does not block takes up to about 80 cycles when other warps are busy.
constexpr Cycle longest_unblocked_wait_cycles = 150;

struct StepRef {
  std::size_t track = 0;  ///< In its block.
  std::size_t step = 0;

  auto operator<=>(const StepRef&) const = default;
};

/// Why a TMA load or a `cp.async` group that a warp waited for was not issued sooner.
struct LoadDelay {
  enum class Limit : std::uint8_t {
    first_fill,  ///< The load is part of the pipeline's first fill.
    buffer,      ///< The producer was waiting for a free buffer.
    producer,    ///< A buffer was free, but the producer was still busy.
    memory,      ///< It queued behind other loads, so issuing it sooner would not help.
  };

  Limit limit = Limit::producer;
  std::uint32_t buffers = 0;  ///< The pipeline's stages; 0 if the producer never ran out.
  /// From the end of the MMAs that read the buffer to its release.
  Cycle held_cycles = 0;
  std::optional<StepRef> release;
};

struct WaitEdge {
  StepRef arrival;
  Cycle time = 0;                   ///< When the warp arrived, or issued the load.
  std::optional<LoadDelay> supply;  ///< Set if the wait was for an asynchronous load.
};

struct WaitEdges {
  /// Each wait that blocked, and what ended it if that was found.
  std::map<StepRef, std::optional<WaitEdge>> blocked;

  const WaitEdge* find(StepRef wait) const {
    const auto found = blocked.find(wait);
    return found == blocked.end() || !found->second ? nullptr : &*found->second;
  }
};

/// Arrivals from other blocks of the cluster are not seen.
WaitEdges match_waits(const Trace& trace, std::span<const Track> block);

}  // namespace tuner::tracer
