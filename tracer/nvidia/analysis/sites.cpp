#include "tracer/nvidia/analysis/sites.hpp"

#include <algorithm>
#include <map>

#include "tracer/nvidia/analysis/mbarrier_waits.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"

namespace tuner::tracer::nvidia {
namespace {

using enum Site::Arrivals;

/// At most this many instructions after a barrier may count toward its wait.
constexpr std::size_t longest_deferral_instructions = 24;

/// Of two sites that are too close, the more important stays, so that waits are bracketed tightly.
enum class Importance : std::uint8_t { work_boundary, wait_boundary, fixed };

bool is_wait(Operation operation) {
  return operation == Operation::barrier_wait || operation == Operation::tensor_wait ||
         operation == Operation::counted_wait || operation == Operation::dependency_wait;
}

class SiteFinder {
 public:
  SiteFinder(const Code& code, const ControlFlow& flow) : code_(code), flow_(flow) {}

  std::vector<Site> find(ProbeKind kind, const std::vector<std::size_t>& requested) {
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
      mark_plain_loops();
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
    if (!is_wait(operation)) return;
    // `@P BAR 4; @!P BAR 5` is one wait.
    const auto continues = [&](std::size_t first) {
      return flow_.continues_basic_block(first) &&
             code_[first].operation == code_[first + 1].operation;
    };
    if (at == 0 || !continues(at - 1)) add({at, all}, Importance::wait_boundary);
    if (continues(at)) return;
    add_after(defers_blocking(code_[at]) ? where_it_blocks(at) : at, Importance::wait_boundary);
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

  template <class Test>
  bool any_between(std::size_t first, std::size_t end, Test test) const {
    return std::any_of(code_.begin() + static_cast<std::ptrdiff_t>(first),
                       code_.begin() + static_cast<std::ptrdiff_t>(end),
                       [&](const Instruction& instruction) { return test(instruction.operation); });
  }

  /// Puts a site at the head of each loop with none. An inner loop's site serves its outer loops.
  void mark_plain_loops() {
    for (std::size_t at = 0; at < code_.size(); ++at) {
      const std::size_t head = flow_.jump(at).value_or(at);
      if (head >= at || !flow_.falls_through(at)) continue;
      const auto inside = sites_.lower_bound({head, all});
      if (inside != sites_.end() && inside->first.instruction <= at) continue;
      const bool only_retries = any_between(head, at, [](Operation operation) {
        return operation == Operation::mbarrier_test ||
               operation == Operation::set_register_ceiling || operation == Operation::bulk_load ||
               operation == Operation::bulk_store;
      });
      if (!only_retries) add({head, all}, Importance::work_boundary);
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
    return !any_between(first.instruction, second.instruction, [](Operation operation) {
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
  std::map<Site, Importance> sites_;
};

}  // namespace

std::vector<Site> find_sites(const Code& code, const ControlFlow& flow, ProbeKind kind,
                             const std::vector<std::size_t>& requested) {
  return SiteFinder(code, flow).find(kind, requested);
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
