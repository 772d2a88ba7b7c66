// The points at which a warp's activity changes, found from the binary alone.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tracer/analysis/mbarrier_waits.hpp"

namespace tuner::tracer {

/// A point in front of an instruction.
struct Site {
  /// Who passes it. In this order the sites of one instruction are laid out.
  enum class Arrivals : std::uint8_t {
    from_above,  ///< Jumps to the instruction skip the site.
    all,
    exiting,  ///< The instruction is an EXIT, and the site counts only if that is taken.
  };

  std::size_t instruction = 0;
  Arrivals arrivals = Arrivals::all;

  auto operator<=>(const Site&) const = default;
};

/// The entry, every exit, both ends of every wait and of every group of tensor-core products, and
/// the head of each loop that has none of those. Sorted.
std::vector<Site> find_sites(const Code& code, const ControlFlow& flow,
                             const std::vector<MbarrierWait>& waits);

}  // namespace tuner::tracer
