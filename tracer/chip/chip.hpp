// The layout of one chip. Two cards of one name differ, since each has other units disabled.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace tuner::tracer {

/// Groups and partitions are numbered in the order of their lowest SMs. Nothing means unknown.
struct SmPlace {
  std::uint32_t id = 0;
  std::optional<std::uint32_t> group{};      ///< Its GPC.
  std::optional<std::uint32_t> partition{};  ///< The half of L2 that it is near.

  bool operator==(const SmPlace&) const = default;
};

/// Medians. Where no halves could be told apart, all accesses count as near.
struct Latency {
  std::uint32_t near_cycles = 0;
  std::optional<std::uint32_t> far_cycles{};
};

/// The SMs that have one group and one partition.
struct SmGroup {
  std::optional<std::uint32_t> group;
  std::optional<std::uint32_t> partition;
  std::vector<std::uint32_t> sms;
};

struct Chip {
  static constexpr std::uint32_t page_bytes = 2U << 20;
  std::string gpu;
  std::string card;          ///< Tells it from others of that name.
  std::vector<SmPlace> sms;  ///< In the order of their ids.
  Latency atomic{};
  Latency l2{};
  Latency memory{};
  /// Two addresses in a page have the same partition if they differ in an even number of these
  /// bits.
  std::optional<std::uint32_t> partition_mask{};

  /// In order, with the unknown last.
  std::vector<SmGroup> groups() const;
};

void to_json(nlohmann::json& json, const Chip& value);
void from_json(const nlohmann::json& json, Chip& value);

}  // namespace tuner::tracer
