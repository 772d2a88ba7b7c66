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
  pipeline,    ///< Like `schedule`, plus a timestamp at every phase boundary.
  memory,      ///< The address and time of each access to global memory.
  diagnostic,  ///< Uses the `pipeline` sites. The host can read each warp's latest site live.
};

constexpr auto names(ProbeKind /*tag*/) {
  return std::array{"schedule", "pipeline", "memory", "diagnostic"};
}

constexpr bool marks_phases(ProbeKind kind) {
  return kind == ProbeKind::pipeline || kind == ProbeKind::diagnostic;
}

enum class PhaseKind : std::uint8_t {
  data_wait,    ///< An mbarrier wait for an async copy to complete.
  buffer_wait,  ///< An mbarrier wait in a warp that only issues TMA loads.
  barrier_wait,
  tensor_wait,
  copy_wait,        ///< A wait for the warp's own async copies.
  dependency_wait,  ///< A wait for the previous kernel, in a programmatic dependent launch.
  tensor_issue,
  load_issue,
  softmax,  ///< Exponentials, and any other work in their region.
  memory,   ///< Ordinary loads, and stores of any kind, to global memory.
  math,
  mixed,  ///< Any work. It is used by the probe kinds that do not mark phase boundaries.
};

constexpr auto names(PhaseKind /*tag*/) {
  return std::array{"data_wait", "buffer_wait",     "barrier_wait", "tensor_wait",
                    "copy_wait", "dependency_wait", "tensor_issue", "load_issue",
                    "softmax",   "memory",          "math",         "mixed"};
}

/// The name that reports show.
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
  double position = 0;     ///< Its position in the phase, from 0 (start) to 1 (end).
  bool with_copy = false;  ///< The barrier also waits for an async copy to complete.
};

struct CodeRange {
  std::uint32_t from_offset = 0;
  std::uint32_t end_offset = 0;
};

/// Static facts about a phase's code, for one execution by one warp.
struct PhaseFacts {
  std::vector<CodeRange> code;
  std::string source;  ///< For example "kernel.cu:12-20".
  std::optional<Barrier> awaits;
  std::vector<Arrival> arrivals;
  std::uint64_t mma_flops = 0;
  double mma_cycles = 0;  ///< At its architecture's peak rate; 0 if that is unknown.
  std::uint32_t groups_closed = 0;
  std::optional<std::uint32_t> groups_left;  ///< MMA groups still in flight after its MMA wait.
  bool stores = false;                       ///< It stores to global memory.
  bool has_unsized_mma = false;  ///< It issues MMAs whose shape is in a register (`tcgen05.mma`).
};

/// What a warp does between two sites.
struct Phase {
  std::uint32_t from_site = 0;
  std::uint32_t to_site = 0;
  PhaseKind kind = PhaseKind::math;
  std::string name;
  // These two flags determine a warp's role.
  bool issues_mma = false;
  bool issues_loads = false;
  PhaseFacts facts{};
};

}  // namespace tuner::tracer
