// The raw measurements of a chip, and the map that follows from them.
#pragma once

#include <set>

#include "tracer/chip/chip.hpp"

namespace tuner::tracer {

/// The cycles that one SM took for each of the survey's lines.
struct SmTimings {
  std::uint32_t id = 0;
  std::vector<std::uint32_t> memory;  ///< A load, with the line in no cache.
  std::vector<std::uint32_t> atomic;  ///< Fastest of a few; atomics go to the home partition.
  std::vector<std::uint32_t> l2;      ///< The next load, before the near partition has a copy.
};

struct Survey {
  std::string gpu;
  std::string card;
  std::set<std::set<std::uint32_t>> clusters;  ///< The SMs of each cluster that ran.
  std::vector<std::uint32_t> line_offsets;     ///< From the start of a page.
  std::vector<SmTimings> sms;                  ///< In the order of their ids.
};

/// Returns line offsets in a few pages. Each page has its first line and every power-of-two offset,
/// which give the partition mask, and some random lines, which verify it.
std::vector<std::uint32_t> lines_to_survey();

Chip map_chip(const Survey& survey);

void to_json(nlohmann::json& json, const Survey& value);
void from_json(const nlohmann::json& json, Survey& value);

}  // namespace tuner::tracer
