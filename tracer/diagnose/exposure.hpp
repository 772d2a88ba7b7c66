#pragma once

#include <vector>

#include "tracer/trace/tracks.hpp"

namespace tuner::tracer {

/// Shares out each moment equally among the warps that live in it. A moment is exposed if nothing
/// covers it: only those are lost.
class Exposure {
 public:
  struct Share {
    double all = 0;
    double exposed = 0;
  };

  Exposure(const std::vector<CycleRange>& lives, const std::vector<CycleRange>& covers);

  /// What one warp gets of a stint of its life, in cycles.
  Share of(CycleRange range) const;

 private:
  struct Corner {
    Cycle time = 0;
    Share sum;
    Share slope;
  };

  Share up_to(Cycle time) const;

  std::vector<Corner> corners_;
};

}  // namespace tuner::tracer
