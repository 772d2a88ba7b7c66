// The layout of one chip. Cards of the same model differ, since each has different units disabled.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace tuner::tracer {

/// GPCs and partitions are numbered in the order of their lowest SM ids. An empty value is unknown.
struct SmPlace {
  std::uint32_t id = 0;
  std::optional<std::uint32_t> group{};      ///< Its GPC.
  std::optional<std::uint32_t> partition{};  ///< The half of L2 that it is near.

  bool operator==(const SmPlace&) const = default;
};

/// Median latencies. If no L2 partitions were detected, all accesses count as near.
struct Latency {
  std::uint32_t near_cycles = 0;
  std::optional<std::uint32_t> far_cycles{};
};

/// The SMs that share a GPC and an L2 partition.
struct SmGroup {
  std::optional<std::uint32_t> group;
  std::optional<std::uint32_t> partition;
  std::vector<std::uint32_t> sms;
};

struct Chip {
  static constexpr std::uint32_t page_bytes = 2U << 20;
  std::string gpu;
  std::string card;          ///< Distinguishes cards of the same model.
  std::vector<SmPlace> sms;  ///< In the order of their ids.
  Latency atomic{};
  Latency l2{};
  Latency memory{};
  /// Two addresses in a page have the same partition if they differ in an even number of these
  /// bits.
  std::optional<std::uint32_t> partition_mask{};

  /// Sorted by GPC and then by partition, with unknown ones last.
  std::vector<SmGroup> groups() const;
};

void to_json(nlohmann::json& json, const Chip& value);
void from_json(const nlohmann::json& json, Chip& value);

}  // namespace tuner::tracer
