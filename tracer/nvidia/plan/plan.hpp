// Decides where probes go and what they may use. It changes no bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tracer/model/probed_binary.hpp"
#include "tracer/model/source_map.hpp"
#include "tracer/nvidia/analysis/annotations.hpp"
#include "tracer/nvidia/analysis/liveness.hpp"
#include "tracer/nvidia/analysis/sites.hpp"
#include "tracer/nvidia/binary/cubin.hpp"
#include "tracer/nvidia/isa/architecture.hpp"

namespace tuner::tracer::nvidia {

/// The start-up probe uses R0 to R3, which hold nothing before the kernel's first instruction.
constexpr std::uint32_t start_up_registers = 4;

struct PlanOptions {
  ProbeKind kind = ProbeKind::pipeline;
  std::vector<std::size_t> requested_sites{};  ///< Indices of instructions.
  std::vector<std::string> labels{};           ///< See `analyse_structure`.
  /// The register count is never raised so far that an SM holds fewer warps than this.
  std::uint32_t warps_to_hold = 1;
  bool enters_calls = true;  ///< Called functions may get sites.
  PlainLoops plain_loops = PlainLoops::at_head;
  /// Sites are dropped rather than let an SM hold fewer warps than this, but the kernel is not.
  std::uint32_t warps_to_keep = 1;
  std::vector<ValueSite> values{};  ///< Each must be among `requested_sites`.

  bool operator==(const PlanOptions&) const = default;
};

/// Consecutive registers, aligned so that one vector store can write them all.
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
  /// The first piece holds the tag. If only one register is dead, it carries the timestamp and then
  /// the tag.
  std::vector<Piece> pieces;
  /// `prepare` computes the slot's address, and `store` writes the words. Both lie at the site or
  /// later in its basic block.
  Site prepare;
  Site store;
  std::optional<std::uint32_t> predicate;  ///< A dead predicate that limits the store to one lane.
  /// Scratch registers for the words other than the tag and the timestamps.
  std::vector<RegisterRun> scratch;
  bool captures = false;
};

struct ValueCapture {
  RegisterName name;
  std::uint32_t tag = 0;
  std::uint32_t scoreboards = 0;  ///< A bit for each that must be awaited before it is read.
};

struct SitePlan {
  Site site;
  std::uint32_t word = 0;
  std::uint32_t stamp_register = 0;
  std::optional<Flush> flush;
  std::vector<ValueCapture> values{};
};

/// A warp's position in its ring, held in registers that the kernel never touches. Liveness is not
/// enough for a uniform register: one that is dead on this path may be live in diverged lanes.
struct Cursor {
  /// If false, only lane 0 writes to the ring, since diverged lanes would keep different counts.
  bool uniform = true;
  std::uint32_t address_pair = 0;
  std::uint32_t bytes_written = 0;
  std::uint32_t entry_time = 0;
  /// Without this fifth register, the start-up stores both of the entry's timers at once.
  std::optional<std::uint32_t> entry_clock{};

  /// The general registers that the cursor occupies.
  RegisterSet general() const {
    if (uniform) return {};
    return register_run(address_pair, 2)
        .set(bytes_written)
        .set(entry_time)
        .set(entry_clock.value_or(entry_time));
  }
};

struct SplicePlan {
  Kernel kernel;  ///< With the register count that the probes need.
  std::uint32_t registers_added = 0;
  std::uint32_t sites_dropped = 0;  ///< Sites where no register was dead and none could be added.
  Code code;
  std::vector<std::size_t> entered_calls;  ///< See `flow_entering`.
  std::vector<RegisterUse> use;
  Architecture architecture;
  Cursor cursor;
  std::uint32_t scoreboard = 0;
  std::vector<SitePlan> sites;
  ProbeTable table;
  SourceMap source;
};

std::optional<Refusal> check_architecture(const Cubin& cubin);

/// Checks what every probe kind needs: movable code, a known architecture and a usable scoreboard.
std::variant<SplicePlan, Refusal> begin_plan(const Cubin& cubin, const Kernel& kernel, Code code);

/// Returns the register counts to try: the kernel's own, its rounded-up allocation, and the next
/// two allocation sizes. A kernel that uses `setmaxnreg` keeps its own count, since another count
/// could unbalance the register pool that its roles share.
std::vector<std::uint32_t> register_counts(const SplicePlan& plan, std::uint32_t warps_to_hold);

RegisterSet uniforms_touched(const Code& code);

std::variant<SplicePlan, Refusal> plan_splice(const Cubin& cubin, const Kernel& kernel, Code code,
                                              const PlanOptions& options = {});

}  // namespace tuner::tracer::nvidia
