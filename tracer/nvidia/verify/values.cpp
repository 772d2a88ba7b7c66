#include "tracer/nvidia/verify/values.hpp"

#include <set>
#include <utility>

namespace tuner::tracer::nvidia {
namespace {

/// What a register may hold, over all paths.
struct Contents {
  RegisterSet probes;     ///< A probe's value.
  RegisterSet unread;     ///< A probe's value that no probe has read yet.
  RegisterSet clobbered;  ///< An unread probe value that the kernel has overwritten.

  bool operator==(const Contents&) const = default;
};

class ValueChecker {
 public:
  ValueChecker(const Subject& subject, RegisterSet Registers::* file)
      : subject_(subject), file_(file), probed_(subject.probed), code_(probed_.code) {
    for (const Instruction& instruction : subject.original) {
      kernels_.general |= instruction.writes.general;
      kernels_.uniform |= instruction.reads.uniform | instruction.writes.uniform;
    }
    while (probed_.is_probe[start_up_end_] && !subject.flow.is_jump_target(start_up_end_)) {
      ++start_up_end_;
    }
  }

  std::optional<Fault> find_fault() const {
    const std::vector<Contents> before = follow_values();
    // Corrupting the kernel is the more serious fault, so it is checked first.
    for (const bool probes : {false, true}) {
      for (std::size_t at = 0; at < code_.size(); ++at) {
        if (!subject_.flow.reachable(at) || probed_.is_probe[at] != probes) continue;
        const char* problem = probes ? check_probe(at, before[at]) : check_kernel(at, before[at]);
        if (problem != nullptr) return Fault{at, problem};
      }
    }
    return std::nullopt;
  }

 private:
  const char* check_kernel(std::size_t at, const Contents& contents) const {
    return (code_[at].reads.*file_ & contents.probes).any() ? "it reads what a probe wrote"
                                                            : nullptr;
  }

  const char* check_probe(std::size_t at, const Contents& contents) const {
    const Instruction& probe = code_[at];
    if ((probe.writes.uniform & kernels_.uniform).any()) {
      return "it writes a uniform register of the kernel's";
    }
    if ((probe.writes.general & subject_.use.at(probed_.original[at]).out_of_bounds).any()) {
      return "it writes a register that is in flight or above the ceiling";
    }
    if (((probe.reads.*file_ | probe.writes.*file_) & contents.clobbered).any()) {
      return "the kernel may have overwritten a probe's value";
    }
    if ((probe.writes.*file_ & ~(probe.reads.*file_) & contents.unread).any() &&
        !only_in_leaving_lanes(at)) {
      return "it overwrites a probe's value that was never stored";
    }
    const bool addresses_by_pair =
        probe.operation == Operation::global_store && probe.reads.uniform.none();
    if (addresses_by_pair &&
        (register_run(probe.word.get(field::source_a), 2) & kernels_.general).any()) {
      return "its address lies in registers of the kernel's";
    }
    return nullptr;
  }

  /// Whether this probe instruction runs only in lanes that take the following EXIT.
  bool only_in_leaving_lanes(std::size_t at) const {
    const Instruction& next = subject_.original.at(probed_.original[at]);
    return next.operation == Operation::exit && next.operands.empty() &&
           next.word.get(field::guard) == code_[at].word.get(field::guard);
  }

  Contents after(std::size_t at, Contents contents) const {
    const Instruction& instruction = code_[at];
    if (!probed_.is_probe[at]) {
      contents.clobbered |= contents.unread & subject_.may_write(at).*file_;
      if (!instruction.guarded() && instruction.operation != Operation::call) {
        contents.probes &= ~(instruction.writes.*file_);
      }
    } else if (!only_in_leaving_lanes(at)) {
      // No register holds a kernel value at start-up, so the start-up probe clobbers nothing.
      if (at >= start_up_end_) contents.probes |= instruction.writes.*file_;
      contents.unread = (contents.unread & ~(instruction.reads.*file_)) | instruction.writes.*file_;
    }
    return contents;
  }

  std::vector<Contents> follow_values() const {
    std::vector<Contents> before(code_.size());
    std::set<std::size_t> stale;
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (probed_.is_probe[at] && subject_.flow.reachable(at)) stale.insert(at);
    }
    while (!stale.empty()) {
      const std::size_t at = stale.extract(stale.begin()).value();
      const Contents leaving = after(at, before[at]);
      for (const std::size_t next : subject_.flow.successors(at)) {
        const Contents merged{before[next].probes | leaving.probes,
                              before[next].unread | leaving.unread,
                              before[next].clobbered | leaving.clobbered};
        if (std::exchange(before[next], merged) != merged) stale.insert(next);
      }
    }
    return before;
  }

  const Subject& subject_;
  RegisterSet Registers::* file_;  ///< The registers whose values are followed.
  const ProbedCode& probed_;
  const Code& code_;
  Registers kernels_;
  std::size_t start_up_end_ = 0;
};

}  // namespace

std::optional<Fault> check_values(const Subject& subject) {
  if (auto fault = ValueChecker(subject, &Registers::general).find_fault()) return fault;
  return ValueChecker(subject, &Registers::predicate).find_fault();
}

}  // namespace tuner::tracer::nvidia
