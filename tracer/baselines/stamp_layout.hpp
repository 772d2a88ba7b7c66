// Decides which record word holds each site's timestamp, and which sites end a record.
//
// Holding a whole record in registers would raise register pressure. So timestamps are stored to
// the current slot a few at a time, and a flush only adds the tag and advances to the next slot.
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
  /// The sites whose timestamps are stored here, in word order. Site 0 means both entry times.
  std::vector<std::uint32_t> stores{};
};

struct StampLayout {
  std::vector<Stamp> stamps;   ///< For each site.
  std::vector<Route> routes;   ///< Routes between the same two flushes use different words.
  std::uint32_t exit_tag = 0;  ///< The tag of the slot 0 record, written after each exit's flush.
};

StampLayout lay_out_stamps(const std::vector<TextSite>& sites);

}  // namespace tuner::tracer::nvidia::ptx
