// The points at which a warp's activity changes, found from the binary alone.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tracer/model/phase.hpp"
#include "tracer/model/site.hpp"
#include "tracer/nvidia/analysis/sass_flow.hpp"

namespace tuner::tracer::nvidia {

/// Where the sites go for a loop that has none of its own, such as one with only loads and math. In
/// a short loop, a site at the head can double the time.
enum class PlainLoops : std::uint8_t { at_head, at_both_ends };

/// Returns the sorted sites: the entry, every exit, the `requested` instructions, and those that
/// `kind` needs. `pipeline` needs both ends of every wait, of every group or run of MMAs and of
/// every function that `flow` enters, the end of each run of `cp.async`, and `plain_loops`.
std::vector<Site> find_sites(const Code& code, const ControlFlow& flow, ProbeKind kind,
                             const std::vector<std::size_t>& requested = {},
                             PlainLoops plain_loops = PlainLoops::at_head);

/// Whether a warp passes one of these sorted sites in each iteration of each loop that does work.
bool counts_iterations(const Code& code, const ControlFlow& flow, const std::vector<Site>& sites);

/// A loop, by its first instruction and its backward branch.
struct CodeLoop {
  std::size_t head = 0;
  std::size_t foot = 0;
};

/// The loops that issue `cp.async` or `mma.sync`.
std::vector<CodeLoop> find_copy_and_mma_loops(const Code& code, const ControlFlow& flow);

/// A warp continues past BAR.SYNC.DEFER_BLOCKING until it reaches a variable-latency instruction.
/// On an H100, a clock read in between measured a wait of 20,000 cycles as 12.
bool defers_blocking(const Instruction& instruction);
bool ends_deferred_wait(const Instruction& instruction);

}  // namespace tuner::tracer::nvidia
