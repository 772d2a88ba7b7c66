#include "tracer/nvidia/analysis/liveness.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "tracer/nvidia/isa/code_offsets.hpp"

namespace tuner::tracer::nvidia {
namespace {

RegisterSet above_ceiling(std::uint32_t count, std::uint32_t reserved) {
  return RegisterSet().set() << (std::max(count, reserved) - reserved);
}

/// A guarded write may not happen, and a call lists all that may be written.
RegisterSet surely_written(const Instruction& instruction) {
  const bool sure = !instruction.guarded() && instruction.operation != Operation::call;
  return sure ? instruction.writes.general : RegisterSet();
}

/// On sm_90, the source registers of such an MMA may be rewritten 7 cycles after its issue
/// (NVIDIA's hazard tables, as extracted by the denvdis project). Probes wait more than twice as
/// long.
constexpr std::uint64_t warp_mma_read_cycles = 16;

bool reads_operands_at_issue(const Instruction& instruction) {
  return instruction.sm_version == 90 &&
         (instruction.family() == "HMMA" || instruction.family() == "IMMA") &&
         !instruction.word.scoreboard(field::write_scoreboard) &&
         !instruction.word.scoreboard(field::read_scoreboard);
}

/// For each instruction, the registers that a recent `mma.sync` may still read.
std::vector<RegisterSet> find_recent_mma_operands(const Code& code, const ControlFlow& flow) {
  std::vector<RegisterSet> operands(code.size());
  for (std::size_t mma = 0; mma < code.size(); ++mma) {
    if (!reads_operands_at_issue(code[mma])) continue;
    for (std::set<std::pair<std::uint64_t, std::size_t>> unvisited{{0, mma}}; !unvisited.empty();) {
      const auto [since, at] = unvisited.extract(unvisited.begin()).value();
      const std::uint64_t cycles =
          since + std::max<std::uint64_t>(code[at].word.get(field::stall_cycles), 1);
      if (cycles >= warp_mma_read_cycles) continue;
      for (const std::size_t next : flow.successors(at)) {
        operands[next] |= code[mma].reads.general;
        unvisited.emplace(cycles, next);
      }
    }
  }
  return operands;
}

/// Registers that are out of bounds for reasons which dataflow liveness does not see.
class InFlight {
 public:
  InFlight() = default;
  explicit InFlight(RegisterSet beyond) { sets_[beyond_ceiling] = beyond; }

  void step(const Instruction& instruction, RegisterSet touched, std::uint32_t reserved) {
    const Word word = instruction.word;
    for (std::size_t scoreboard = 0; scoreboard < scoreboard_count; ++scoreboard) {
      if (word.waits_for(scoreboard)) sets_.at(scoreboard).reset();
    }
    // ptxas overwrites a register only once that is safe.
    for (std::size_t set = 0; set <= unsignalled; ++set) {
      sets_.at(set) &= ~surely_written(instruction);
    }

    if (instruction.operation == Operation::tensor_begin ||
        instruction.operation == Operation::async_mma) {
      sets_[tensor_open] |= touched;
      if (closes_tensor_group(instruction)) {
        sets_[tensor_committed] |= std::exchange(sets_[tensor_open], {});
      }
    } else if (instruction.operation == Operation::tensor_wait) {
      if (!instruction.guarded() && last_number(instruction) == 0) sets_[tensor_committed].reset();
    } else if (instruction.operation == Operation::set_register_ceiling) {
      const RegisterSet beyond = above_ceiling(last_number(instruction), reserved);
      sets_[beyond_ceiling] = instruction.guarded() ? sets_[beyond_ceiling] | beyond : beyond;
    } else if (!has_short_fixed_latency(instruction) && instruction.operation != Operation::call) {
      // ptxas leaves out a scoreboard where queue order makes it redundant. Such an instruction's
      // registers count as in flight until the kernel overwrites them.
      const std::size_t written = word.scoreboard(field::write_scoreboard).value_or(unsignalled);
      const std::size_t read = word.scoreboard(field::read_scoreboard).value_or(written);
      sets_.at(written) |= instruction.writes.general;
      sets_.at(read) |= touched & ~instruction.writes.general;
    }
  }

  /// Returns whether any set grew.
  bool merge(const InFlight& other) {
    const auto before = sets_;
    for (std::size_t set = 0; set < sets_.size(); ++set) sets_.at(set) |= other.sets_.at(set);
    return sets_ != before;
  }

  RegisterSet all() const {
    RegisterSet joined;
    for (const RegisterSet& set : sets_) joined |= set;
    return joined;
  }

 private:
  // The first `scoreboard_count` sets hold the registers that each scoreboard guards.
  static constexpr std::uint32_t unsignalled = scoreboard_count;
  static constexpr std::uint32_t tensor_open = unsignalled + 1;
  static constexpr std::uint32_t tensor_committed = unsignalled + 2;
  static constexpr std::uint32_t beyond_ceiling = unsignalled + 3;

  std::array<RegisterSet, beyond_ceiling + 1> sets_{};
};

/// The tensor cores own a wgmma's registers from the WARPGROUP.ARRIVE before it. On an H200, a
/// store that was awaited only between the ARRIVE and the MMA sometimes read the MMA's results.
void extend_mma_to_its_fence(const Code& code, std::vector<RegisterSet>& touched) {
  RegisterSet operands;
  for (std::size_t at = code.size(); at-- > 0;) {
    if (code[at].operation == Operation::async_mma) operands |= touched[at];
    if (code[at].operation == Operation::tensor_begin) touched[at] |= std::exchange(operands, {});
  }
}

/// `find_recent_mma_operands` covers what an `mma.sync` reads, wherever `flow` reaches.
RegisterSet touched_late(const Code& code, const ControlFlow& flow, std::size_t at,
                         const RegisterSet& touched) {
  return flow.reachable(at) && reads_operands_at_issue(code[at]) ? code[at].writes.general
                                                                 : touched;
}

bool is_opaque_call_in_section(const Code& code, const ControlFlow& flow, std::size_t at) {
  return code[at].operation == Operation::call && !code[at].targets.empty() &&
         !enters_callee(code, flow, at);
}

std::vector<std::size_t> followers(const Code& code, const ControlFlow& flow, std::size_t at) {
  return flow.reachable(at) ? flow.successors(at) : next_instructions(code, at);
}

/// This also analyses the functions in the kernel's section, since ptxas may let one return with a
/// load or store in flight. What any of them leaves in flight applies after every opaque call. A
/// function that `flow` enters starts from its callers' state, and returns its own along `flow`.
std::vector<InFlight> flow_forward(const Code& code, const ControlFlow& flow,
                                   const std::vector<RegisterSet>& touched,
                                   std::uint32_t register_count, std::uint32_t reserved) {
  std::vector<InFlight> before(code.size());
  std::vector<bool> visited(code.size());
  std::set<std::size_t> stale;
  InFlight on_return;
  const auto settle = [&] {
    while (!stale.empty()) {
      const std::size_t at = stale.extract(stale.begin()).value();
      visited[at] = true;
      InFlight after = before[at];
      after.step(code[at], touched_late(code, flow, at, touched[at]), reserved);
      if (code[at].operation == Operation::return_from_call && !flow.reachable(at)) {
        on_return.merge(after);
      }
      if (is_opaque_call_in_section(code, flow, at)) after.merge(on_return);
      for (const std::size_t next : followers(code, flow, at)) {
        if (before[next].merge(after) || !visited[next]) stale.insert(next);
      }
    }
  };
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].starts_function && !flow.reachable(at)) stale.insert(at);
  }
  settle();
  if (code.empty()) return before;
  before[0] = InFlight(above_ceiling(register_count, reserved));
  stale.insert(0);
  settle();
  return before;
}

}  // namespace

std::optional<std::uint32_t> find_free(const RegisterSet& taken, std::uint32_t count,
                                       std::uint32_t limit) {
  for (std::uint32_t end = limit / count * count; end >= count; end -= count) {
    if ((taken & register_run(end - count, count)).none()) return end - count;
  }
  return std::nullopt;
}

std::vector<RegisterUse> analyse_registers(const Code& code, const ControlFlow& flow,
                                           std::uint32_t register_count, std::uint32_t reserved) {
  std::vector<RegisterSet> read;
  std::vector<RegisterSet> killed;
  std::vector<RegisterSet> touched;
  for (const Instruction& instruction : code) {
    read.push_back(instruction.reads.general);
    killed.push_back(surely_written(instruction));
    touched.push_back(instruction.touched());
    if (instruction.mnemonic.starts_with("USETMAXREG.DEALLOC")) {
      touched.back() |= above_ceiling(last_number(instruction), reserved);
    }
  }
  extend_mma_to_its_fence(code, touched);
  // Inside a function, nvdisasm does not show what only its callers keep live.
  for (std::size_t at = 0; at + 1 < code.size(); ++at) {
    if (enters_callee(code, flow, at)) read[at + 1] |= code[at + 1].live_for_decoder;
  }
  const auto live = flow_backward(flow, read, killed);
  const auto touched_from_here =
      flow_backward(flow, touched, std::vector<RegisterSet>(code.size()));
  const auto in_flight = flow_forward(code, flow, touched, register_count, reserved);
  const std::vector<RegisterSet> mma_operands = find_recent_mma_operands(code, flow);

  std::vector<RegisterUse> use;
  use.reserve(code.size());
  for (std::size_t at = 0; at < code.size(); ++at) {
    const RegisterSet out_of_bounds = in_flight[at].all() | mma_operands[at];
    use.push_back({.out_of_bounds = out_of_bounds,
                   .busy = live[at] | code[at].live_for_decoder | out_of_bounds,
                   .touched = touched[at],
                   .touched_from_here = touched_from_here[at]});
  }
  return use;
}

}  // namespace tuner::tracer::nvidia
