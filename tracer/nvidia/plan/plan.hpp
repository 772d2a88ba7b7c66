// Decides where probes go and what they may use. It changes no bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tracer/model/probed_binary.hpp"
#include "tracer/model/source_map.hpp"
#include "tracer/nvidia/analysis/liveness.hpp"
#include "tracer/nvidia/analysis/sites.hpp"
#include "tracer/nvidia/binary/cubin.hpp"
#include "tracer/nvidia/isa/architecture.hpp"

namespace tuner::tracer::nvidia {

/// The code in front of the kernel's first instruction works in R0 to R3, which hold nothing yet.
constexpr std::uint32_t start_up_registers = 4;

struct PlanOptions {
  ProbeKind kind = ProbeKind::pipeline;
  std::vector<std::size_t> requested_sites{};  ///< Indices of instructions.
  std::vector<std::string> labels{};           ///< See `analyse_structure`.
  /// The register count is never raised so far that an SM holds fewer warps than this.
  std::uint32_t warps_to_hold = 1;

  bool operator==(const PlanOptions&) const = default;
};

/// Aligned, so that one store takes them all.
struct RegisterRun {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  RegisterSet set() const { return register_run(first, count); }
};

struct Piece {
  std::uint32_t first_word = 0;
  RegisterRun registers;
};

struct Flush {
  std::uint32_t tag = 0;
  /// The first holds the tag. Where only one register is dead, both words pass through it.
  std::vector<Piece> pieces;
  /// Where the slot is aimed at, and where the words are stored. Both lie at the site, or further
  /// on in its straight code.
  Site prepare;
  Site store;
  std::optional<std::uint32_t> predicate;  ///< A dead one, with which only one lane stores.
  /// For all words that are not the tag or a stamp.
  std::vector<RegisterRun> scratch;
  bool captures = false;
};

struct SitePlan {
  Site site;
  std::uint32_t word = 0;
  std::uint32_t stamp_register = 0;
  std::optional<Flush> flush;
};

/// A warp's place in its ring, in registers that the kernel never touches. Liveness would not do
/// for uniform ones: one that is dead on this path may be live where the other lanes are parked.
struct Cursor {
  /// In general registers, lanes that diverge would count apart. So only lane 0 has the ring.
  bool uniform = true;
  std::uint32_t address_pair = 0;
  std::uint32_t bytes_written = 0;
  std::uint32_t entry_clock = 0;
  std::uint32_t entry_time = 0;

  /// Those that it takes of the general registers.
  RegisterSet general() const {
    if (uniform) return {};
    return register_run(address_pair, 2).set(bytes_written).set(entry_clock).set(entry_time);
  }
};

struct SplicePlan {
  Kernel kernel;  ///< With the register count that the probes need.
  std::uint32_t registers_added = 0;
  std::uint32_t sites_dropped = 0;  ///< No register was dead there, and none could be added.
  Code code;
  std::vector<RegisterUse> use;
  Architecture architecture;
  Cursor cursor;
  std::uint32_t scoreboard = 0;
  std::vector<SitePlan> sites;
  ProbeTable table;
  SourceMap source;
};

std::optional<Refusal> check_architecture(const Cubin& cubin);

/// What any kind of probe needs: code that can be moved, its architecture, and a scoreboard.
std::variant<SplicePlan, Refusal> begin_plan(const Cubin& cubin, const Kernel& kernel, Code code);

/// The kernel's own count, then the ends of its allocation and of the next two. A kernel that moves
/// registers between its roles keeps its own, since another could unbalance their pool.
std::vector<std::uint32_t> register_counts(const SplicePlan& plan, std::uint32_t warps_to_hold);

RegisterSet uniforms_touched(const Code& code);

std::variant<SplicePlan, Refusal> plan_splice(const Cubin& cubin, const Kernel& kernel, Code code,
                                              const PlanOptions& options = {});

}  // namespace tuner::tracer::nvidia
