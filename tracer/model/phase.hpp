#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/enum_names.hpp"

namespace tuner::tracer {

enum class ProbeKind : std::uint8_t {
  schedule,    ///< Each warp's entry, exit and SM.
  pipeline,    ///< Every phase boundary too.
  memory,      ///< The address and time of each access to global memory.
  diagnostic,  ///< The pipeline's sites, of which the host sees each warp's latest at once.
};

constexpr auto names(ProbeKind /*tag*/) {
  return std::array{"schedule", "pipeline", "memory", "diagnostic"};
}

constexpr bool marks_phases(ProbeKind kind) {
  return kind == ProbeKind::pipeline || kind == ProbeKind::diagnostic;
}

enum class PhaseKind : std::uint8_t {
  data_wait,    ///< On an mbarrier, for a copy to land.
  buffer_wait,  ///< On an mbarrier, by a warp that only issues copies.
  barrier_wait,
  tensor_wait,
  copy_wait,        ///< For the warp's own asynchronous copies.
  dependency_wait,  ///< In a programmatic dependent launch, for the kernel before it to end.
  tensor_issue,
  load_issue,
  softmax,  ///< Exponentials, and whatever shares their stretch.
  memory,   ///< Ordinary loads, and stores of any kind, to global memory.
  math,
  mixed,  ///< Between the sites of probes that do not mark every change of activity.
};

constexpr auto names(PhaseKind /*tag*/) {
  return std::array{"data_wait", "buffer_wait",     "barrier_wait", "tensor_wait",
                    "copy_wait", "dependency_wait", "tensor_issue", "load_issue",
                    "softmax",   "memory",          "math",         "mixed"};
}

/// For people.
constexpr const char* plain_name(PhaseKind kind) {
  constexpr auto plain =
      std::to_array({"wait data", "wait free buffer", "wait barrier", "wait MMA", "wait own copies",
                     "wait previous kernel", "issue MMA", "issue loads", "softmax",
                     "loads and stores", "math", "all work"});
  static_assert(plain.size() == names(PhaseKind{}).size());
  return plain.at(static_cast<std::size_t>(kind));
}

constexpr bool is_wait(PhaseKind kind) { return kind <= PhaseKind::dependency_wait; }

struct Barrier {
  enum class Kind : std::uint8_t { memory, named, cluster };

  Kind kind = Kind::named;
  /// A named barrier's number, or the first address of an array of mbarriers, where it is known.
  std::optional<std::uint32_t> id;

  bool may_be(const Barrier& other) const {
    return kind == other.kind && (!id || !other.id || id == other.id);
  }
  auto operator<=>(const Barrier&) const = default;
};

constexpr auto names(Barrier::Kind /*tag*/) { return std::array{"mbarrier", "named", "cluster"}; }

struct Arrival {
  Barrier barrier;
  double position = 0;     ///< How far through its phase it lies, from 0 to 1.
  bool with_copy = false;  ///< The barrier then waits for a copy to land.
};

struct CodeRange {
  std::uint32_t from_offset = 0;
  std::uint32_t end_offset = 0;
};

/// What a phase's code says, for one pass by one warp.
struct PhaseFacts {
  std::vector<CodeRange> code;
  std::string source;  ///< As "kernel.cu:12-20".
  std::optional<Barrier> awaits;
  std::vector<Arrival> arrivals;
  std::uint64_t mma_flops = 0;
  double mma_cycles = 0;  ///< At its architecture's peak rate; 0 if that is unknown.
  std::uint32_t groups_closed = 0;
  std::optional<std::uint32_t> groups_left;  ///< In flight, after its wait for products.
  bool stores = false;                       ///< To global memory.
  bool has_unsized_mma = false;  ///< It issues MMAs whose shape is in a register (`tcgen05.mma`).
};

/// What a warp does between two sites.
struct Phase {
  std::uint32_t from_site = 0;
  std::uint32_t to_site = 0;
  PhaseKind kind = PhaseKind::math;
  std::string name;
  // A warp's role follows from these.
  bool issues_mma = false;
  bool issues_loads = false;
  PhaseFacts facts{};
};

}  // namespace tuner::tracer
