// Ties each wait that blocked to the arrival that ended it, within one block.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "tracer/trace/tracks.hpp"

namespace tuner::tracer {

/// A wait that passes at once takes up to about 80 cycles on an H100, beside busy neighbours.
constexpr Cycle longest_free_pass_cycles = 150;

struct Place {
  std::size_t track = 0;  ///< In its block.
  std::size_t step = 0;

  auto operator<=>(const Place&) const = default;
};

/// Why a copy that a warp waited for was not issued sooner.
struct Supply {
  enum class Limit : std::uint8_t {
    first_fill,  ///< Nothing came before it.
    buffer,      ///< Its producer was waiting for one.
    producer,    ///< A buffer was free, but its producer was not yet there.
  };

  Limit limit = Limit::producer;
  std::uint32_t buffers = 0;  ///< In its ring; 0 if the ring never ran out.
  /// From the end of the MMAs that read the buffer to its release.
  Cycle held_cycles = 0;
  std::optional<Place> release;
};

struct WaitEdge {
  Place arrival;
  Cycle time = 0;                ///< Of the arrival, or of the copy's issue.
  std::optional<Supply> supply;  ///< If the wait was for a copy.
};

struct WaitEdges {
  /// Each wait that blocked, and what ended it if that was found.
  std::map<Place, std::optional<WaitEdge>> blocked;

  const WaitEdge* find(Place wait) const {
    const auto found = blocked.find(wait);
    return found == blocked.end() || !found->second ? nullptr : &*found->second;
  }
};

/// An arrival from another block of the cluster is not seen.
WaitEdges match_waits(const Trace& trace, std::span<const Track> block);

}  // namespace tuner::tracer
