#include "tracer/nvidia/verify/timing.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "tracer/nvidia/isa/hazards.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// A description of the fault, or null if there is none.
using Problem = const char*;

std::uint64_t stall_of(const Instruction& instruction) {
  return std::max<std::uint64_t>(instruction.word.get(field::stall_cycles), 1);
}

/// Walks back along every path until the longest latency has passed.
Problem check_latency(const Subject& subject, std::size_t consumer) {
  const ProbedCode& probed = subject.probed;
  const Instruction& second = probed.code[consumer];
  if (!probed.is_probe[consumer] && second.operation != Operation::set_register_ceiling) {
    return nullptr;
  }
  for (std::set<std::pair<std::size_t, std::uint64_t>> unvisited{{consumer, 0}};
       !unvisited.empty();) {
    const auto [later, since] = unvisited.extract(unvisited.begin()).value();
    for (const std::size_t at : subject.flow.predecessors(later)) {
      const std::uint64_t cycles = since + stall_of(probed.code[at]);
      if ((probed.is_probe[at] || probed.is_probe[consumer]) &&
          cycles < cycles_needed(probed.code[at], second, subject.architecture.latencies)) {
        return "its operand is not ready yet";
      }
      if (cycles < Latencies::longest) unvisited.emplace(at, cycles);
    }
  }
  return nullptr;
}

/// Walks forward along every path until it reaches a wait for the scoreboard.
Problem check_scoreboard(const Subject& subject, std::size_t slow) {
  const Code& code = subject.probed.code;
  const Instruction& probe = code[slow];
  const LateUse use =
      subject.probed.is_probe[slow] ? late_use(probe, subject.architecture) : LateUse::none;
  if (use == LateUse::none) return nullptr;
  const auto scoreboard = probe.word.scoreboard(use == LateUse::reads ? field::read_scoreboard
                                                                      : field::write_scoreboard);
  if (!scoreboard) return "it sets no scoreboard";
  if (stall_of(probe) < subject.architecture.latencies.scoreboard_to_wait &&
      code.at(slow + 1).word.waits_for(*scoreboard)) {
    return "a wait could come before its scoreboard is set";
  }
  std::set<std::size_t> seen;
  for (std::vector unvisited = subject.flow.successors(slow); !unvisited.empty();) {
    const std::size_t at = unvisited.back();
    unvisited.pop_back();
    if (code[at].word.waits_for(*scoreboard) || !seen.insert(at).second) continue;
    const Registers written = subject.may_write(at);
    if (overlap(written, probe.reads) || overlap(written, probe.writes) ||
        overlap(code[at].reads, probe.writes)) {
      return "its registers are used again before a wait for it";
    }
    const auto& next = subject.flow.successors(at);
    unvisited.insert(unvisited.end(), next.begin(), next.end());
  }
  return nullptr;
}

}  // namespace

std::optional<Fault> check_timing(const Subject& subject) {
  for (std::size_t at = 0; at < subject.probed.code.size(); ++at) {
    if (!subject.flow.reachable(at)) continue;
    for (const auto check : {check_latency, check_scoreboard}) {
      if (const Problem problem = check(subject, at)) return Fault{at, problem};
    }
  }
  return std::nullopt;
}

}  // namespace tuner::tracer::nvidia
