#include "tracer/baselines/site_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "platform/errors.hpp"
#include "tracer/nvidia/analysis/sites.hpp"

namespace tuner::tracer::nvidia::ptx {
namespace {

constexpr std::size_t most_sites = 1000;
constexpr std::size_t longest_retry_statements = 200;  // Most of them are `.loc`.

bool is_any(const Statement& statement, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return statement.is(name); });
}

bool tests_mbarrier(const Statement& statement) {
  return is_any(statement, {"mbarrier.try_wait", "mbarrier.test_wait"});
}

bool waits_at_barrier(const Statement& statement) {
  return is_any(statement,
                {"bar.sync", "bar.red", "bar.cta.sync", "bar.cta.red", "barrier.sync",
                 "barrier.red", "barrier.cta.sync", "barrier.cta.red", "barrier.cluster.wait"});
}

bool waits(const Statement& statement) {
  return waits_at_barrier(statement) ||
         is_any(statement, {"wgmma.wait_group", "cp.async.wait_group", "cp.async.wait_all",
                            "cp.async.bulk.wait_group", "griddepcontrol.wait"});
}

/// Whether the statement determines a phase's kind or ends a phase.
bool defines_phase(const Statement& statement) {
  return waits(statement) || tests_mbarrier(statement) || statement.exits() ||
         is_any(statement, {"wgmma", "mma", "cp", "ld.global", "st.global", "ex2", "call"});
}

/// Of two sites that are too close, the more important stays.
enum class Importance : std::uint8_t { work_boundary, wait_boundary, fixed };

struct Mark {
  Importance importance = Importance::work_boundary;
  bool behind_barrier = false;
};

class SiteFinder {
 public:
  explicit SiteFinder(const Body& body) : body_(body) {}

  SiteGraph find(const std::vector<std::size_t>& name_changes) && {
    add(0, Importance::fixed);
    for (std::size_t at = 0; at < body_.size(); ++at) bracket(at);
    for (const std::size_t at : name_changes) add_outside_waits(at);
    mark_plain_loops();
    merge_neighbours();
    for (std::size_t at = 0; at < body_.size(); ++at) {
      if (const auto mark = marks_.find(at); mark != marks_.end()) {
        graph_.sites.push_back({.statement = at, .behind_barrier = mark->second.behind_barrier});
      }
      if (body_[at].exits()) graph_.sites.push_back({.statement = at, .exits = true});
    }
    if (graph_.sites.size() > most_sites) {
      throw InputError(fmt::format("its PTX has more than {} sites", most_sites));
    }
    for (TextSite& site : graph_.sites) {
      if (!site.exits) site.next = sites_after(site.statement);
    }
    return std::move(graph_);
  }

 private:
  Mark& add(std::size_t at, Importance importance) {
    Mark& mark = marks_[at];
    mark.importance = std::max(mark.importance, importance);
    return mark;
  }

  void add_outside_waits(std::size_t at) {
    const auto wait = wait_starts_.lower_bound(at);
    if (wait == wait_starts_.end() || at < wait->second) add(at, Importance::work_boundary);
  }

  void bracket(std::size_t at) {
    const Statement& statement = body_[at];
    if (statement.is("wgmma.fence")) add(at, Importance::work_boundary);
    if (statement.is("wgmma.commit_group")) add(at + 1, Importance::work_boundary);
    if (tests_mbarrier(statement)) bracket_mbarrier_wait(at);
    if (!waits(statement)) return;
    add(at, Importance::wait_boundary);
    add(at + 1, Importance::wait_boundary).behind_barrier = waits_at_barrier(statement);
  }

  /// Returns the nearest statement on each side of `test` that cannot be part of a retry loop.
  std::pair<std::size_t, std::size_t> retry_loop_bounds(std::size_t test) const {
    const auto is_quiet = [&](std::size_t at) {
      return !defines_phase(body_[at]) && !body_[at].is("mbarrier") && !body_[at].is("st") &&
             std::max(at, test) - std::min(at, test) < longest_retry_statements;
    };
    std::size_t before = test;
    while (before > 0) {
      if (!is_quiet(--before)) break;
    }
    std::size_t behind = test + 1;
    while (behind < body_.size() && is_quiet(behind)) ++behind;
    return {before, behind};
  }

  /// A test that is never retried is a poll, not a wait.
  void bracket_mbarrier_wait(std::size_t test) {
    const auto [before, behind] = retry_loop_bounds(test);
    std::optional<std::size_t> head;
    std::size_t foot = test;
    for (std::size_t at = test; at < behind; ++at) {
      if (!body_[at].is("bra")) continue;
      const std::size_t target = body_[at].targets.front();
      if (target < before || target > test || target != head.value_or(target)) continue;
      head = target;
      foot = at;
      graph_.retries.insert(at);
    }
    if (!head) return;
    const std::size_t first = first_peeled_test(before).value_or(*head + 1);
    add(first, Importance::wait_boundary);
    mark_wait_exits(first, foot);
    wait_starts_[foot] = first;
  }

  /// Finds the first test that was peeled off the retry loop, since those tests can block too.
  std::optional<std::size_t> first_peeled_test(std::size_t before) const {
    std::optional<std::size_t> first;
    while (tests_mbarrier(body_[before]) && before != first &&
           wait_starts_.lower_bound(before) == wait_starts_.end()) {
      first = before;
      before = retry_loop_bounds(before).first;
    }
    return first;
  }

  void mark_wait_exits(std::size_t first, std::size_t last) {
    std::set<std::size_t> labels;
    for (std::size_t at = first; at <= last; ++at) {
      for (const std::size_t target : jumps_from(at)) {
        if (target < first || target > last) labels.insert(target);
      }
    }
    for (const std::size_t label : labels) add(label + 1, Importance::wait_boundary);
    std::size_t next = last + 1;
    while (next < body_.size() && body_[next].kind != Statement::Kind::instruction &&
           !labels.contains(next)) {
      ++next;
    }
    if (body_[last].falls_through() && !labels.contains(next)) {
      add(last + 1, Importance::wait_boundary);
    }
  }

  /// Retry branches are ignored, since they reach no new code.
  std::span<const std::size_t> jumps_from(std::size_t at) const {
    if (graph_.retries.contains(at)) return {};
    return body_[at].targets;
  }

  /// Puts a site at the head of each loop with none. An inner loop's site serves its outer loops.
  void mark_plain_loops() {
    for (std::size_t at = 0; at < body_.size(); ++at) {
      for (const std::size_t head : jumps_from(at)) {
        const auto inside = marks_.upper_bound(head);
        if (head > at || (inside != marks_.end() && inside->first <= at)) continue;
        if (!may_reach(head, at)) continue;
        // A loop's `.pragma` must stay at its head.
        std::size_t first = head + 1;
        while (body_[first].kind == Statement::Kind::directive) ++first;
        add_outside_waits(first);
      }
    }
  }

  /// A backward jump is a loop only if `head` reaches it. nvcc also jumps back to non-loop code.
  bool may_reach(std::size_t head, std::size_t branch) const {
    std::size_t reached = head;
    for (std::size_t at = reached; at <= reached && at < branch; ++at) {
      if (body_[at].falls_through()) reached = std::max(reached, at + 1);
      for (const std::size_t target : body_[at].targets) {
        if (target <= branch) reached = std::max(reached, target);
      }
    }
    return reached == branch;
  }

  bool too_close(std::size_t first, std::size_t second,
                 const std::set<std::size_t>& jump_targets) const {
    std::size_t instructions = 0;
    for (std::size_t at = first; at < second; ++at) {
      const Statement& statement = body_[at];
      if (defines_phase(statement) || !statement.targets.empty() || jump_targets.contains(at)) {
        return false;
      }
      if (statement.takes_time()) ++instructions;
    }
    return instructions < shortest_phase_instructions;
  }

  void merge_neighbours() {
    std::set<std::size_t> jump_targets;
    for (std::size_t at = 0; at < body_.size(); ++at) {
      for (const std::size_t target : jumps_from(at)) jump_targets.insert(target);
    }
    for (auto first = marks_.begin(); std::next(first) != marks_.end();) {
      const auto second = std::next(first);
      if (!too_close(first->first, second->first, jump_targets)) {
        first = second;
      } else if (first->second.importance < second->second.importance) {
        first = marks_.erase(first);
      } else {
        marks_.erase(second);
      }
    }
  }

  std::uint32_t site_at(std::size_t statement, bool exits) const {
    const auto found = std::ranges::lower_bound(
        graph_.sites, std::pair(statement, exits), {},
        [](const TextSite& site) { return std::pair(site.statement, site.exits); });
    return static_cast<std::uint32_t>(found - graph_.sites.begin());
  }

  std::set<std::uint32_t> sites_after(std::size_t start) const {
    std::set<std::uint32_t> found;
    std::vector<bool> seen(body_.size());
    for (std::vector unvisited{start}; !unvisited.empty();) {
      const std::size_t at = unvisited.back();
      unvisited.pop_back();
      if (seen[at]) continue;
      seen[at] = true;
      if (body_[at].exits()) found.insert(site_at(at, true));
      std::ranges::copy(jumps_from(at), std::back_inserter(unvisited));
      if (!body_[at].falls_through()) continue;
      if (marks_.contains(at + 1)) {
        found.insert(site_at(at + 1, false));
      } else {
        unvisited.push_back(at + 1);
      }
    }
    return found;
  }

  const Body& body_;
  std::map<std::size_t, Mark> marks_;               ///< Keyed by statement; excludes exits.
  std::map<std::size_t, std::size_t> wait_starts_;  ///< Keyed by each wait's last statement.
  SiteGraph graph_;
};

}  // namespace

SiteGraph find_site_graph(const Body& body, const std::vector<std::size_t>& name_changes) {
  return SiteFinder(body).find(name_changes);
}

}  // namespace tuner::tracer::nvidia::ptx
