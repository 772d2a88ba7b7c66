// Which word of a record each site's stamp takes, and which sites end a record.
//
// Holding a whole record in registers would crowd the kernel's own. So stamps go to their words of
// the current slot a few at a time, and a flush only adds the tag and moves on to the next slot.
#pragma once

#include <cstdint>
#include <vector>

#include "tracer/baselines/site_graph.hpp"

namespace tuner::tracer::nvidia::ptx {

/// The sites that a warp passes from one flush to the next, both included.
using Route = std::vector<std::uint32_t>;

struct Stamp {
  std::uint32_t word = 0;
  std::uint32_t tag = 0;  ///< 0 if the site does not flush. The entry's is 1.
  /// The sites whose stamps are stored here, in rising words. For the entry that is its two times.
  std::vector<std::uint32_t> stores{};
};

struct StampLayout {
  std::vector<Stamp> stamps;   ///< For each site.
  std::vector<Route> routes;   ///< No two between the same flushes fill the same words.
  std::uint32_t exit_tag = 0;  ///< Of the record in slot 0, which follows each exit's flush.
};

StampLayout lay_out_stamps(const std::vector<TextSite>& sites);

}  // namespace tuner::tracer::nvidia::ptx
