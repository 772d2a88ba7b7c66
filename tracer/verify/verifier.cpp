#include "tracer/verify/verifier.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "tracer/analysis/liveness.hpp"
#include "tracer/isa/nvidia/code_offsets.hpp"

namespace tuner::tracer {
namespace {

using Problem = std::optional<std::string>;

bool overlap(const Registers& first, const Registers& second) {
  return (first.general & second.general).any() || (first.uniform & second.uniform).any();
}

const RegisterSet& starts_of_quads() {
  static const RegisterSet starts = [] {
    RegisterSet every_fourth;
    for (std::size_t number = 0; number < every_fourth.size(); number += 4) {
      every_fourth.set(number);
    }
    return every_fourth;
  }();
  return starts;
}

/// Whose value a register may hold, over all paths.
struct Owners {
  RegisterSet probe;
  /// A record of fewer than three sites stores words that it never wrote. So a write by the kernel
  /// also marks the first of its aligned four, which every record writes first, and only that
  /// counts.
  RegisterSet kernel;

  bool operator==(const Owners&) const = default;
};

class Verifier {
 public:
  Verifier(const ProbedCode& probed, const Code& original, std::uint32_t register_count,
           const Architecture& architecture)
      : probed_(probed),
        code_(probed.code),
        flow_(code_),
        latency_(architecture.latencies),
        use_(analyse_registers(original, ControlFlow(original), register_count,
                               architecture.reserved_registers)) {
    for (const Instruction& instruction : original) {
      kernels_uniform_ |= instruction.reads.uniform | instruction.writes.uniform;
    }
    while (probed.is_probe[start_up_end_] && !flow_.is_jump_target(start_up_end_)) ++start_up_end_;
  }

  std::optional<Fault> find_fault() const {
    const std::vector<Owners> owners = follow_values();
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (!flow_.reachable(at)) continue;
      if (!probed_.is_probe[at]) {
        if ((kernel_reads(at) & owners[at].probe).any()) {
          return Fault{at, "it reads what a probe wrote"};
        }
        continue;
      }
      RegisterSet needed = code_[at].reads.general;
      if (needed.count() == 4) needed &= starts_of_quads();
      if ((needed & owners[at].kernel).any()) {
        return Fault{at, "the probe's value may have been overwritten"};
      }
      for (const auto check :
           {&Verifier::check_writes, &Verifier::check_latency, &Verifier::check_scoreboard}) {
        if (Problem problem = (this->*check)(at)) return Fault{at, *std::move(problem)};
      }
    }
    return std::nullopt;
  }

 private:
  RegisterSet kernel_reads(std::size_t at) const {
    if (code_[at].operation != Operation::call) return code_[at].reads.general;
    std::size_t callee = target_index(code_, at).value_or(0);
    while (probed_.is_probe[callee]) ++callee;
    return code_[at].reads.general | code_[callee].live_for_decoder;
  }

  /// Fences, calls and shrinking take registers that they do not name.
  Registers may_write(std::size_t at) const {
    const Operation operation = code_[at].operation;
    Registers written = code_[at].writes;
    if (operation == Operation::tensor_begin || operation == Operation::call ||
        operation == Operation::set_register_ceiling) {
      written.general |= use_[probed_.original[at]].touched;
    }
    return written;
  }

  Owners after(std::size_t at, Owners owners) const {
    const Instruction& instruction = code_[at];
    if (probed_.is_probe[at]) {
      // At start-up no register holds anything, so the kernel cannot miss it.
      if (at >= start_up_end_) owners.probe |= instruction.writes.general;
      if (!instruction.guarded()) owners.kernel &= ~instruction.writes.general;
    } else {
      const RegisterSet written = may_write(at).general;
      owners.kernel |= written | ((written >> 1 | written >> 2 | written >> 3) & starts_of_quads());
      if (!instruction.guarded() && instruction.operation != Operation::call) {
        owners.probe &= ~instruction.writes.general;
      }
    }
    return owners;
  }

  std::vector<Owners> follow_values() const {
    std::vector<Owners> before(code_.size());
    for (bool changed = true; changed;) {
      changed = false;
      for (std::size_t at = 0; at < code_.size(); ++at) {
        const Owners leaving = after(at, before[at]);
        for (const std::size_t next : flow_.successors(at)) {
          const Owners merged{before[next].probe | leaving.probe,
                              before[next].kernel | leaving.kernel};
          changed = std::exchange(before[next], merged) != merged || changed;
        }
      }
    }
    return before;
  }

  Problem check_writes(std::size_t at) const {
    const Registers& written = code_[at].writes;
    if ((written.uniform & kernels_uniform_).any()) {
      return "it writes a uniform register of the kernel's";
    }
    if ((written.general & use_.at(probed_.original[at]).out_of_bounds).any()) {
      return "it writes a register that is in flight or above the ceiling";
    }
    return std::nullopt;
  }

  std::uint32_t cycles_needed(const Instruction& producer, const Instruction& consumer) const {
    const bool stores = consumer.operation == Operation::global_store;
    if ((producer.writes.general & consumer.reads.general).any()) {
      return stores ? latency_.math_to_store : latency_.math_to_math;
    }
    if ((producer.writes.uniform & consumer.reads.uniform).none()) return 0;
    if (producer.mnemonic == "R2UR") return latency_.register_to_uniform;
    if (producer.mnemonic == "UMOV" || producer.mnemonic == "ULDC") {
      return latency_.uniform_constant_to_math;
    }
    return consumer.writes.uniform.any() ? latency_.uniform_to_uniform : latency_.uniform_to_store;
  }

  /// Walks back along every path until the longest latency has passed.
  Problem check_latency(std::size_t consumer) const {
    std::set<std::pair<std::size_t, std::uint64_t>> unvisited{{consumer, 0}};
    while (!unvisited.empty()) {
      const auto [later, since] = unvisited.extract(unvisited.begin()).value();
      for (const std::size_t at : flow_.predecessors(later)) {
        const Word word = code_[at].word;
        const std::uint64_t cycles =
            since + std::max<std::uint64_t>(word.get(field::stall_cycles), 1);
        if (!word.scoreboard(field::write_scoreboard) &&
            cycles < cycles_needed(code_[at], code_[consumer])) {
          return "its operand is not ready yet";
        }
        if (cycles < latency_.register_to_uniform) unvisited.emplace(at, cycles);
      }
    }
    return std::nullopt;
  }

  /// Walks on along every path until a wait for the scoreboard.
  Problem check_scoreboard(std::size_t slow) const {
    const Instruction& instruction = code_[slow];
    const bool stores = instruction.operation == Operation::global_store;
    if (!stores && !instruction.mnemonic.starts_with("S2")) return std::nullopt;
    const auto scoreboard =
        instruction.word.scoreboard(stores ? field::read_scoreboard : field::write_scoreboard);
    if (!scoreboard) return "it sets no scoreboard";
    if (instruction.word.get(field::stall_cycles) < latency_.scoreboard_to_wait) {
      return "a wait could come before its scoreboard is set";
    }
    std::set<std::size_t> seen;
    for (std::vector unvisited = flow_.successors(slow); !unvisited.empty();) {
      const std::size_t at = unvisited.back();
      unvisited.pop_back();
      if (code_[at].word.waits_for(*scoreboard) || !seen.insert(at).second) continue;
      if (overlap(may_write(at), stores ? instruction.reads : instruction.writes) ||
          overlap(code_[at].reads, instruction.writes)) {
        return "its registers are used again before a wait for it";
      }
      unvisited.insert(unvisited.end(), flow_.successors(at).begin(), flow_.successors(at).end());
    }
    return std::nullopt;
  }

  const ProbedCode& probed_;
  const Code& code_;
  ControlFlow flow_;
  Latencies latency_;
  std::vector<RegisterUse> use_;
  RegisterSet kernels_uniform_;
  std::size_t start_up_end_ = 0;
};

}  // namespace

std::optional<Fault> verify(const Cubin& before, const Cubin& after, const std::string& kernel,
                            const Code& original, std::span<const std::uint32_t> inserted,
                            const Architecture& architecture) {
  const auto compared = compare_with_original(before, after, kernel, original, inserted);
  if (const auto* fault = std::get_if<Fault>(&compared)) return *fault;
  return Verifier(std::get<ProbedCode>(compared), original,
                  after.find_kernel(kernel)->register_count, architecture)
      .find_fault();
}

}  // namespace tuner::tracer
