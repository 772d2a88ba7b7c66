#pragma once

#include <algorithm>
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
  /// `copy_groups` stands for the count of a warp's own unfinished `cp.async` groups.
  enum class Kind : std::uint8_t { memory, named, cluster, copy_groups };

  Kind kind = Kind::named;
  /// A named barrier's number, or the first address of an array of mbarriers, where it is known.
  std::optional<std::uint32_t> id;

  bool may_be(const Barrier& other) const {
    return kind == other.kind && (!id || !other.id || id == other.id);
  }
  auto operator<=>(const Barrier&) const = default;
};

constexpr auto names(Barrier::Kind /*tag*/) {
  return std::array{"mbarrier", "named", "cluster", "copy_groups"};
}

struct Arrival {
  Barrier barrier;
  double position = 0;     ///< Its position in the phase, from 0 (start) to 1 (end).
  bool with_copy = false;  ///< The barrier also waits for an async copy to complete.
};

struct CodeRange {
  std::uint32_t from_offset = 0;
  std::uint32_t end_offset = 0;
};

enum class MmaKind : std::uint8_t { none, warp, warpgroup, tensor_memory };

constexpr auto names(MmaKind /*tag*/) { return std::array{"none", "mma.sync", "wgmma", "tcgen05"}; }

constexpr const char* tensor_memory_notice =
    "the roles, phases and waits of tcgen05 kernels were checked on compiled code only, and never "
    "run on hardware";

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
  bool has_unsized_mma = false;        ///< It issues a `tcgen05.mma` whose shape is not a constant.
  MmaKind mma_kind = MmaKind::none;    ///< Also `none` in a trace that did not store it.
  std::uint32_t copy_bytes = 0;        ///< Of its `cp.async` instructions, if all lanes copy.
  std::vector<double> copy_commits{};  ///< The position of each `cp.async.commit_group`, 0 to 1.
  std::uint32_t copy_groups_left = 0;  ///< `cp.async` groups still in flight after its wait.
  // For a site in a called function, the offset of the kernel's first call that leads there.
  std::optional<std::uint32_t> from_call_offset{};
  std::optional<std::uint32_t> to_call_offset{};

  bool holds(std::uint32_t offset) const {
    return std::ranges::any_of(code, [&](CodeRange range) {
      return range.from_offset <= offset && offset < range.end_offset;
    });
  }
  bool issues_cp_async() const { return copy_bytes > 0 || !copy_commits.empty(); }
  bool awaits_cp_async() const { return awaits && awaits->kind == Barrier::Kind::copy_groups; }
  /// What reports call one of the phase's asynchronous loads.
  const char* load_name() const { return issues_cp_async() ? "cp.async group" : "TMA load"; }
};

/// What a phase does in a `tcgen05` kernel.
struct TensorMemoryUse {
  bool issues_mma = false;
  bool reads = false;
  bool is_softmax = false;
};

/// What a warp does between two sites.
struct Phase {
  std::uint32_t from_site = 0;
  std::uint32_t to_site = 0;
  PhaseKind kind = PhaseKind::math;
  std::string name;
  // These three determine a warp's role.
  bool issues_mma = false;
  bool issues_loads = false;
  TensorMemoryUse tensor_memory{};
  PhaseFacts facts{};
};

}  // namespace tuner::tracer
