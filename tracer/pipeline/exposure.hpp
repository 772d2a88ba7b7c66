#pragma once

#include <vector>

#include "tracer/trace/tracks.hpp"

namespace tuner::tracer {

/// Divides each cycle equally among the warps that are alive in it. A cycle is exposed if no range
/// in `covers` contains it, and only exposed cycles count as lost.
class Exposure {
 public:
  struct Share {
    double all = 0;
    double exposed = 0;
  };

  Exposure(const std::vector<CycleRange>& lives, const std::vector<CycleRange>& covers);

  /// Returns one warp's share of a cycle range within its lifetime, in cycles.
  Share of(CycleRange range) const;

 private:
  struct Breakpoint {
    Cycle time = 0;
    Share sum;
    Share slope;
  };

  Share up_to(Cycle time) const;

  std::vector<Breakpoint> breakpoints_;
};

}  // namespace tuner::tracer
