// One launch, with all that it takes to run it again in another process.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::tracer {

/// A buffer's contents travel and are stored in pieces of this size.
constexpr std::uint64_t chunk_bytes = std::uint64_t{16} << 20;

struct AddressRange {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;

  std::uint64_t end() const { return address + bytes; }
  bool holds(std::uint64_t at) const { return at - address < bytes; }
  std::vector<AddressRange> chunks() const;

  bool operator==(const AddressRange&) const = default;
};

/// What led to a buffer.
enum class Clue : std::uint8_t {
  argument,   ///< Also a tensor map among the arguments.
  variable,   ///< It is one of the module's, or a constant points to it.
  pointer,    ///< In another buffer.
  neighbour,  ///< It shares a page with another, so the probe cannot tell them apart.
  probe,      ///< The guess missed it.
};

constexpr auto names(Clue /*tag*/) {
  return std::array{"argument", "variable", "pointer", "neighbour", "probe"};
}

/// A whole allocation.
struct CapturedBuffer {
  AddressRange range;
  Clue clue = Clue::argument;
  bool may_change = false;
  // The checksums of its chunks, once it is stored. The second is empty unless it may change.
  std::vector<std::string> before{};
  std::vector<std::string> after{};

  bool changed() const { return may_change && before != after; }
};

/// Where a launch's accesses are to persist in L2.
struct AccessPolicy {
  AddressRange window;
  float hit_ratio = 0;
  int hit_property = 0;  ///< This and the next are a CUaccessProperty.
  int miss_property = 0;
  std::uint64_t persisting_l2_bytes = 0;  ///< The context's limit, without which none persists.
};

/// Those of the call or of its stream, beyond its shape. The ones that only tie it to other work,
/// such as events and programmatic serialization, mean nothing for a launch that runs alone.
struct LaunchAttributes {
  std::optional<std::array<std::uint32_t, 3>> preferred_cluster;
  std::optional<int> cluster_scheduling_policy;  ///< A CUclusterSchedulingPolicy.
  std::optional<std::uint32_t> shared_carveout_percent;
  std::optional<int> priority;
  std::optional<int> memory_sync_domain;  ///< A CUlaunchMemSyncDomain.
  /// What the default and the remote domain map to.
  std::optional<std::array<std::uint8_t, 2>> memory_sync_domain_map;
  std::optional<std::uint32_t> nvlink_scheduling;
  std::optional<AccessPolicy> access_policy;
};

struct LaunchSettings {
  std::array<std::uint32_t, 3> grid{1, 1, 1};
  std::array<std::uint32_t, 3> block{1, 1, 1};
  std::array<std::uint32_t, 3> cluster{};  ///< Zeros if the call named none.
  bool cooperative = false;
  std::uint32_t shared_bytes = 0;
  std::map<int, int> function_attributes;  ///< By CUfunction_attribute.
  LaunchAttributes attributes{};
};

struct Capture {
  std::string kernel;
  Bytes cubin;
  LaunchSettings launch;
  Bytes parameters;
  std::vector<AddressRange> arguments;           ///< Where each lies in the parameters.
  std::map<std::string, std::uint64_t> globals;  ///< Addresses, inside the buffers.
  std::map<std::string, Bytes> constants;
  std::vector<CapturedBuffer> buffers;  ///< By address.
  /// Why an access may have escaped the probe. Empty if none can have.
  std::string unchecked;
  double held_milliseconds = 0;

  std::string gpu;
  std::uint32_t sm_version = 0;
  std::uint32_t sm_count = 0;
  std::string driver;
  std::string command;
  std::string started;

  std::uint64_t buffer_bytes() const;
  std::uint64_t changeable_bytes() const;
};

void to_json(nlohmann::json& json, const LaunchAttributes& value);
void from_json(const nlohmann::json& json, LaunchAttributes& value);

// The binary members go in as they are, which suits CBOR and not text.
void to_json(nlohmann::json& json, const Capture& value);
void from_json(const nlohmann::json& json, Capture& value);

}  // namespace tuner::tracer
