#include "tracer/nvidia/analysis/sites.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "tracer/nvidia/analysis/copy_groups.hpp"
#include "tracer/nvidia/analysis/mbarrier_waits.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"
#include "tracer/nvidia/isa/mma.hpp"

namespace tuner::tracer::nvidia {
namespace {

using enum Site::Arrivals;

/// At most this many instructions after a barrier may count toward its wait.
constexpr std::size_t longest_deferral_instructions = 24;

/// Of two sites that are too close, the more important stays, so that waits are bracketed tightly.
enum class Importance : std::uint8_t { work_boundary, wait_boundary, fixed };

/// MMAs or copies with at most this many instructions between them form one run. A run's boundary
/// gets no site if another site is this near.
constexpr std::size_t widest_gap_instructions = 24;

bool issues_warp_mma(const Code& code, const ControlFlow& flow, std::size_t at) {
  return code[at].operation == Operation::warp_mma ||
         (code[at].operation == Operation::call && flow.falls_through(at) &&
          mma_cost_with_callee(code, at).flops > 0);
}

template <class Test>
bool any_between(const Code& code, std::size_t first, std::size_t end, Test test) {
  return std::any_of(code.begin() + static_cast<std::ptrdiff_t>(first),
                     code.begin() + static_cast<std::ptrdiff_t>(end),
                     [&](const Instruction& instruction) { return test(instruction.operation); });
}

/// Inner loops come first. Loops that only retry an operation are left out.
std::vector<CodeLoop> find_working_loops(const Code& code, const ControlFlow& flow) {
  std::vector<CodeLoop> loops;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const std::size_t head = flow.jump(at).value_or(at);
    if (head >= at || !flow.falls_through(at)) continue;
    const bool only_retries = any_between(code, head, at, [](Operation operation) {
      return operation == Operation::mbarrier_test ||
             operation == Operation::set_register_ceiling || operation == Operation::bulk_load ||
             operation == Operation::bulk_store;
    });
    if (!only_retries) loops.push_back({head, at});
  }
  return loops;
}

/// An exit's site does not count, since a warp that goes on skips it.
template <class Sites>
bool holds_site(const Sites& sites, CodeLoop loop) {
  return std::ranges::any_of(sites, [&](Site site) {
    return site >= Site{loop.head, all} && site.instruction <= loop.foot &&
           site.arrivals != exiting;
  });
}

class SiteFinder {
 public:
  SiteFinder(const Code& code, const ControlFlow& flow) : code_(code), flow_(flow), copies_(code) {}

  std::vector<Site> find(ProbeKind kind, const std::vector<std::size_t>& requested,
                         PlainLoops plain_loops) {
    add({0, from_above}, Importance::fixed);
    for (const std::size_t at : requested) add({at, all}, Importance::fixed);
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (!flow_.reachable(at)) continue;
      if (code_[at].operation == Operation::exit) add({at, exiting}, Importance::fixed);
      if (kind == ProbeKind::memory && memory_access(code_[at])) add({at, all}, Importance::fixed);
      if (marks_phases(kind)) bracket(at);
    }
    if (marks_phases(kind)) {
      for (const MbarrierWait& wait : find_mbarrier_waits(code_, flow_)) bracket(wait);
      mark_runs();
      mark_plain_loops(plain_loops);
      bracket_copy_and_mma_loops();
    }
    clear_collective_brackets();
    merge_neighbours();
    std::vector<Site> sites;
    sites.reserve(sites_.size());
    for (const auto& [site, importance] : sites_) sites.push_back(site);
    return sites;
  }

 private:
  void add(Site site, Importance importance) {
    if (site.arrivals == from_above && !flow_.is_jump_target(site.instruction)) site.arrivals = all;
    Importance& kept = sites_[site];
    kept = std::max(kept, importance);
  }

  void add_after(std::size_t at, Importance importance) {
    if (flow_.falls_through(at)) add({at + 1, from_above}, importance);
  }

  void bracket(const MbarrierWait& wait) {
    const std::size_t target = flow_.jump(wait.first_branch).value_or(code_.size());
    const bool is_retry_loop = target <= wait.first_branch && target != wait.end && target > 0 &&
                               flow_.falls_through(target - 1);
    add(is_retry_loop ? Site{target, from_above} : Site{wait.first_branch, all},
        Importance::wait_boundary);
    add({wait.end, all}, Importance::wait_boundary);
  }

  void bracket(std::size_t at) {
    const Operation operation = code_[at].operation;
    if (operation == Operation::tensor_begin) add({at, all}, Importance::work_boundary);
    if (closes_tensor_group(code_[at])) add_after(at, Importance::work_boundary);
    if (operation == Operation::tensor_memory_mma && begins_tensor_memory_group(at)) {
      add({at, all}, Importance::fixed);
    }
    if (code_[at].family() == "UTCBAR" && !begins_tensor_memory_group(at)) {
      add_after(at, Importance::work_boundary);
    }
    if (enters_callee(code_, flow_, at)) {
      add({flow_.successors(at).front(), all}, Importance::work_boundary);
      if (flow_.reachable(at + 1)) add({at + 1, all}, Importance::work_boundary);
    }
    if (!is_wait(at)) return;
    // `@P BAR 4; @!P BAR 5` is one wait.
    const auto continues = [&](std::size_t first) {
      return flow_.continues_basic_block(first) &&
             code_[first].operation == code_[first + 1].operation;
    };
    if (at == 0 || !continues(at - 1)) add({at, all}, Importance::wait_boundary);
    if (continues(at)) return;
    add_after(defers_blocking(code_[at]) ? where_it_blocks(at) : at, Importance::wait_boundary);
  }

  bool is_wait(std::size_t at) const {
    const Operation operation = code_[at].operation;
    return operation == Operation::barrier_wait || operation == Operation::tensor_wait ||
           operation == Operation::dependency_wait || copies_.awaits_copies(code_[at]);
  }

  /// Whether no `tcgen05.mma` is uncommitted in this basic block. Often only one warp enters the
  /// block, so a site inside it tells which warp issued the MMAs.
  bool begins_tensor_memory_group(std::size_t at) const {
    while (at > 0 && flow_.continues_basic_block(at - 1)) {
      --at;
      if (code_[at].family() == "UTCBAR") break;
      if (code_[at].operation == Operation::tensor_memory_mma) return false;
    }
    return true;
  }

  /// Whether `test` holds for an instruction that is near `at` on some path, in one direction.
  template <class Test>
  bool is_near(std::size_t at, bool forward, Test test) const {
    std::set<std::size_t> front{at};
    for (std::size_t step = 0; step < widest_gap_instructions; ++step) {
      for (const std::size_t each : std::exchange(front, {})) {
        const auto& next = forward ? flow_.successors(each) : flow_.predecessors(each);
        front.insert(next.begin(), next.end());
      }
      if (std::ranges::any_of(front, test)) return true;
    }
    return false;
  }

  bool has_site(std::size_t at) const {
    const auto next = sites_.lower_bound({at, from_above});
    return next != sites_.end() && next->first.instruction == at;
  }

  void add_unless_near_site(std::size_t at) {
    const auto test = [&](std::size_t other) { return has_site(other); };
    if (!has_site(at) && !is_near(at, true, test) && !is_near(at, false, test)) {
      add({at, all}, Importance::work_boundary);
    }
  }

  /// Copies often lie in divergent code, so a run of them is marked only at its last commit.
  void mark_runs() {
    const auto is_mma = [&](std::size_t at) { return issues_warp_mma(code_, flow_, at); };
    const auto is_copy = [&](std::size_t at) {
      return is_async_copy(code_[at]) || closes_copy_group(code_[at]);
    };
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (!flow_.falls_through(at)) continue;
      if (closes_copy_group(code_[at]) && !is_near(at, true, is_copy) &&
          !is_near(at, false, is_mma)) {
        add_unless_near_site(at + 1);
      }
      if (!is_mma(at)) continue;
      if (!is_near(at, false, is_mma)) add_unless_near_site(at);
      if (!is_near(at, true, is_mma)) add_unless_near_site(at + 1);
    }
  }

  /// Keeps the prologue and the epilogue out of the loop's phases, at no cost to its iterations.
  void bracket_copy_and_mma_loops() {
    for (const auto [head, foot] : find_copy_and_mma_loops(code_, flow_)) {
      if (head > 0 && flow_.falls_through(head - 1) && !has_site(head)) {
        add({head, from_above}, Importance::work_boundary);
      }
      if (flow_.falls_through(foot) && !has_site(foot + 1)) {
        add({foot + 1, all}, Importance::work_boundary);
      }
    }
  }

  /// Finds where a deferred barrier blocks. If that is not nearby, the probe blocks at the barrier.
  std::size_t where_it_blocks(std::size_t barrier) const {
    for (std::size_t at = barrier; at < barrier + longest_deferral_instructions;) {
      if (!flow_.continues_basic_block(at++)) break;
      if (ends_deferred_wait(code_[at])) return at;
      if (code_[at].operation != Operation::other) break;
    }
    return barrier;
  }

  /// An inner loop's site serves its outer loops. The flops and bytes of MMAs and asynchronous
  /// copies are summed from their phases, so their loops always need a site inside.
  void mark_plain_loops(PlainLoops plain_loops) {
    std::vector<CodeLoop> outermost;
    for (const CodeLoop loop : find_working_loops(code_, flow_)) {
      if (holds_site(std::views::keys(sites_), loop)) continue;
      const auto is_summed = [&](std::size_t at) {
        return issues_warp_mma(code_, flow_, at) || is_async_copy(code_[at]);
      };
      if (plain_loops == PlainLoops::at_head ||
          std::ranges::any_of(std::views::iota(loop.head, loop.foot), is_summed)) {
        add({loop.head, all}, Importance::work_boundary);
        continue;
      }
      std::erase_if(outermost, [&](CodeLoop inner) { return inner.head >= loop.head; });
      outermost.push_back(loop);
    }
    for (const CodeLoop loop : outermost) bracket(loop);
  }

  void bracket(CodeLoop loop) {
    const auto test = [&](std::size_t other) { return has_site(other); };
    if (loop.head > 0 && flow_.falls_through(loop.head - 1) && !test(loop.head - 1) &&
        !is_near(loop.head - 1, false, test)) {
      add({loop.head, from_above}, Importance::work_boundary);
    }
    if (!test(loop.foot + 1) && !is_near(loop.foot + 1, true, test)) {
      add({loop.foot + 1, all}, Importance::work_boundary);
    }
  }

  /// Removes sites between WARPSYNC.COLLECTIVE and ENDCOLLECTIVE, where ptxas puts only the
  /// collective operation itself.
  void clear_collective_brackets() {
    bool inside = false;
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (inside) sites_.erase(sites_.lower_bound({at, from_above}), sites_.upper_bound({at, all}));
      if (code_[at].operation == Operation::collective_begin) inside = true;
      if (code_[at].operation == Operation::collective_end) inside = false;
    }
  }

  bool too_close(Site first, Site second) const {
    if (first.arrivals == exiting || second.arrivals == exiting) return false;
    if (second.instruction - first.instruction >= shortest_phase_instructions) return false;
    if (first.arrivals == from_above || second.arrivals == from_above) return false;
    for (std::size_t at = first.instruction; at < second.instruction; ++at) {
      if (!flow_.continues_basic_block(at)) return false;
    }
    return !any_between(code_, first.instruction, second.instruction, [](Operation operation) {
      return operation != Operation::other && operation != Operation::mbarrier_test &&
             operation != Operation::convergence_setup;
    });
  }

  void merge_neighbours() {
    for (auto first = sites_.begin(); std::next(first) != sites_.end();) {
      const auto second = std::next(first);
      if (std::min(first->second, second->second) == Importance::fixed ||
          !too_close(first->first, second->first)) {
        first = second;
      } else if (first->second < second->second) {
        first = sites_.erase(first);
      } else {
        sites_.erase(second);
      }
    }
  }

  const Code& code_;
  const ControlFlow& flow_;
  CopyGroups copies_;
  std::map<Site, Importance> sites_;
};

}  // namespace

std::vector<Site> find_sites(const Code& code, const ControlFlow& flow, ProbeKind kind,
                             const std::vector<std::size_t>& requested, PlainLoops plain_loops) {
  return SiteFinder(code, flow).find(kind, requested, plain_loops);
}

bool counts_iterations(const Code& code, const ControlFlow& flow, const std::vector<Site>& sites) {
  return std::ranges::all_of(find_working_loops(code, flow),
                             [&](CodeLoop loop) { return holds_site(sites, loop); });
}

std::vector<CodeLoop> find_copy_and_mma_loops(const Code& code, const ControlFlow& flow) {
  std::vector<CodeLoop> loops;
  std::optional<std::size_t> latest;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (is_async_copy(code[at]) || issues_warp_mma(code, flow, at)) latest = at;
    const std::size_t head = flow.jump(at).value_or(at);
    // Out-of-line code returns by an unconditional jump. So does a loop that is left by a CALL.
    if (head < at && latest && *latest >= head &&
        (flow.falls_through(at) || code[at - 1].family() == "CALL")) {
      loops.push_back({head, at});
    }
  }
  return loops;
}

bool defers_blocking(const Instruction& instruction) {
  return instruction.operation == Operation::barrier_wait && instruction.mnemonic != "BAR.SYNC";
}

bool ends_deferred_wait(const Instruction& instruction) {
  constexpr auto families = std::to_array<std::string_view>(
      {"LDS", "LDSM", "STS", "STSM", "LDG", "STG", "LDGSTS", "MUFU"});
  return std::ranges::count(families, instruction.family()) != 0;
}

}  // namespace tuner::tracer::nvidia
