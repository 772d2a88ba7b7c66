#include "tracer/nvidia/plan/flush_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "tracer/nvidia/plan/flush_placer.hpp"
#include "tracer/nvidia/plan/record_registers.hpp"

namespace tuner::tracer::nvidia {
namespace {

// These limits keep the search linear in the number of sites, and records fast to decode.
constexpr std::size_t most_sites_in_group = 32;
constexpr std::size_t most_paths_from_flush = 32;

/// Sites whose timestamps go into the same records, and so share each word's register.
struct SiteGroup {
  std::map<std::uint32_t, std::uint32_t> words;  ///< The record word of each site.
  std::vector<Piece> pieces;
};

/// How idle a warp is at a site. In a wgmma group, a warp stalls from the second MMA on.
enum class Slack : std::uint8_t { none, tensor_cores_busy, about_to_wait };

// These costs were fitted to attention and GEMM kernels on an H100. No flush is free, since a
// scheduler's warps share its issue slots and its path to memory.
constexpr std::array exposed_cost_fraction{1.0, 0.7, 0.4};
constexpr double bookkeeping_cycles = 12;
constexpr double store_cycles = 4;
constexpr double word_cycles = 2;
constexpr double fence_cycles = 400;  // A fence waits until every earlier store has landed.
constexpr std::size_t fence_shadow_instructions = 250;

struct Node {
  std::vector<std::uint32_t> leaving;  ///< Indices of regions.
  std::vector<std::uint32_t> arriving;
  RegisterSet taken_here;
  RegisterSet touched_onward;  ///< From this site up to the next sites.
  RegisterSet taken_onward;
  std::uint32_t loop_depth = 0;
  bool before_fence = false;
  bool flushes = true;
  double cost = 0;
};

/// For each instruction, whether a fence can follow within the time that a store takes.
std::vector<bool> find_fence_shadows(const Code& code, const ControlFlow& flow) {
  std::vector<bool> shadowed(code.size());
  std::vector<std::size_t> front;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].family() == "MEMBAR") front.push_back(at);
  }
  for (std::size_t step = 0; step < fence_shadow_instructions; ++step) {
    for (const std::size_t at : std::exchange(front, {})) {
      // An MMA ends the search, since the wait for the tensor cores outlasts the store.
      if (shadowed[at] || code[at].operation == Operation::async_mma) continue;
      shadowed[at] = true;
      std::ranges::copy(flow.predecessors(at), std::back_inserter(front));
    }
  }
  return shadowed;
}

class FlushSearch {
 public:
  FlushSearch(SplicePlan& plan, const ControlFlow& flow, const Structure& structure)
      : plan_(plan),
        placer_(plan, flow),
        sites_(structure.sites),
        phases_(structure.phases),
        nodes_(sites_.size()) {
    const std::vector<bool> shadowed = find_fence_shadows(plan.code, flow);
    for (std::uint32_t site = 0; site < sites_.size(); ++site) {
      nodes_[site].before_fence = shadowed[sites_[site].instruction];
      nodes_[site].taken_here = nodes_[site].taken_onward = taken_at(plan, sites_[site]);
    }
    std::vector<std::size_t> loop_ends(sites_.size());
    for (std::uint32_t index = 0; index < structure.regions.size(); ++index) {
      const Region& region = structure.regions[index];
      Node& from = nodes_[region.from_site];
      from.leaving.push_back(index);
      nodes_[region.to_site].arriving.push_back(index);
      for (const std::size_t at : region.instructions) {
        from.touched_onward |= plan.use[at].touched;
        from.taken_onward |= plan.use[at].touched | plan.use[at].busy;
      }
      loop_ends[region.to_site] = std::max(loop_ends[region.to_site], region.from_site + 1);
    }
    for (std::size_t head = 0; head < sites_.size(); ++head) {
      for (std::size_t site = head; site < loop_ends[head]; ++site) ++nodes_[site].loop_depth;
    }
  }

  void run() {
    std::vector<std::uint32_t> order(sites_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::uint32_t site) {
      return std::tuple(!nodes_[site].before_fence, slack_at(site), ~nodes_[site].loop_depth, site);
    });
    for (const std::uint32_t site : order) {
      price(*arrange(site));  // NOLINT(bugprone-unchecked-optional-access)
    }
    for (const std::uint32_t site : order) {
      if (!must_flush(site)) try_without_flush(site);
    }
    write_plan();
  }

 private:
  /// The flush's cost in cycles per run of the kernel, assuming eight iterations of each loop.
  double cost_of(std::uint32_t site, const SiteGroup& group) const {
    if (!nodes_[site].flushes) return 0;
    double cycles = bookkeeping_cycles + (nodes_[site].before_fence ? fence_cycles : 0);
    for (const Piece& piece : group.pieces) {
      if (piece.first_word <= group.words.at(site)) {
        cycles += store_cycles + word_cycles * piece.registers.count;
      }
    }
    return cycles * exposed_cost_fraction.at(static_cast<std::size_t>(slack_at(site))) *
           std::pow(8.0, nodes_[site].loop_depth);
  }

  void price(const SiteGroup& group) {
    for (const auto& [site, word] : group.words) nodes_[site].cost = cost_of(site, group);
  }

  void try_without_flush(std::uint32_t site) {
    nodes_[site].flushes = false;
    const auto group = arrange(site);
    double saving = 0;
    if (group && paths_can_be_told_apart(*group)) {
      for (const auto& [member, word] : group->words) {
        saving += nodes_[member].cost - cost_of(member, *group);
      }
    }
    nodes_[site].flushes = saving <= 0;
    if (group && saving > 0) price(*group);
  }

  bool exits(std::uint32_t site) const { return sites_[site].arrivals == Site::Arrivals::exiting; }

  bool captures(std::uint32_t site) const {
    const auto& access = plan_.table.accesses[site];
    return access && access->capturing_site == site;
  }

  bool has_more_than_stamps(std::uint32_t site) const {
    return plan_.table.kind != ProbeKind::diagnostic &&
           (site == 0 || exits(site) || captures(site));
  }

  bool must_flush(std::uint32_t site) const {
    return plan_.table.kind == ProbeKind::diagnostic || has_more_than_stamps(site) ||
           nodes_[site].leaving.empty();
  }

  Slack slack_at(std::uint32_t site) const {
    const auto any_is = [&](const std::vector<std::uint32_t>& phases, PhaseKind kind) {
      return std::ranges::any_of(phases,
                                 [&](std::uint32_t phase) { return phases_[phase].kind == kind; });
    };
    const Node& node = nodes_[site];
    if (any_is(node.leaving, PhaseKind::buffer_wait) ||
        any_is(node.leaving, PhaseKind::tensor_issue)) {
      return Slack::about_to_wait;
    }
    return any_is(node.arriving, PhaseKind::tensor_issue) ? Slack::tensor_cores_busy : Slack::none;
  }

  /// Collects the group that contains `seed`. Every site's word starts as `first_stamp`.
  std::optional<SiteGroup> group_around(std::uint32_t seed) const {
    SiteGroup group;
    for (std::vector unvisited{seed}; !unvisited.empty();) {
      const std::uint32_t site = unvisited.back();
      unvisited.pop_back();
      if (!group.words.emplace(site, record_word::first_stamp).second) continue;
      if (group.words.size() > most_sites_in_group) return std::nullopt;
      for (const std::uint32_t phase : nodes_[site].leaving) {
        if (!nodes_[site].flushes) unvisited.push_back(phases_[phase].to_site);
      }
      for (const std::uint32_t phase : nodes_[site].arriving) {
        const std::uint32_t from = phases_[phase].from_site;
        if (!nodes_[from].flushes) unvisited.push_back(from);
      }
    }
    return group;
  }

  /// Numbers the words so that they increase along every path. Fails if they overflow the record,
  /// as they do in a loop with no flush.
  bool number_words(SiteGroup& group) const {
    for (bool changed = true; std::exchange(changed, false);) {
      for (const auto& [site, word] : group.words) {
        if (word >
            (exits(site) ? record_word::global_time - 1 : last_stamp_word(plan_.table.kind))) {
          return false;
        }
        if (nodes_[site].flushes) continue;
        for (const std::uint32_t phase : nodes_[site].leaving) {
          std::uint32_t& next = group.words.at(phases_[phase].to_site);
          changed = changed || next <= word;
          next = std::max(next, word + 1);
        }
      }
    }
    return true;
  }

  std::optional<SiteGroup> arrange(std::uint32_t seed) const {
    auto group = group_around(seed);
    if (!group || !number_words(*group)) return std::nullopt;
    std::vector<RegisterSet> taken;
    // The kernel must wait for a store before reusing its registers, so prefer those reused late.
    std::array<RegisterSet, 2> avoided;
    for (const auto& [site, word] : group->words) {
      const Node& node = nodes_[site];
      taken.resize(std::max<std::size_t>(taken.size(), word + 1));
      for (std::uint32_t held = node.flushes ? 0 : record_word::first_stamp; held <= word; ++held) {
        taken[held] |= node.flushes ? node.taken_here : node.taken_onward;
      }
      if (!node.flushes) continue;
      avoided[0] |= node.touched_onward;
      avoided[1] |= plan_.use[sites_[site].instruction].touched_from_here;
    }
    // A piece is stored whole, even by a flush that has no timestamp in the piece's last words.
    for (const auto& [site, word] : group->words) {
      for (RegisterSet& set : taken) {
        if (nodes_[site].flushes) set |= plan_.use[sites_[site].instruction].out_of_bounds;
      }
    }
    if (auto pieces = assign_registers(taken, avoided)) {
      group->pieces = *std::move(pieces);
    } else if (group->words.size() == 1) {
      const RegisterRun only = find_scratch(nodes_[seed].taken_here, {}).at(0);
      group->pieces = {{record_word::tag, only}, {record_word::first_stamp, only}};
    } else {
      return std::nullopt;
    }
    return group;
  }

  /// Returns every path from `flush` to the next flush, as a list of phases.
  std::vector<std::vector<std::uint32_t>> paths_from(std::uint32_t flush) const {
    std::vector<std::vector<std::uint32_t>> paths;
    std::vector<std::vector<std::uint32_t>> unfinished;
    for (const std::uint32_t phase : nodes_[flush].leaving) unfinished.push_back({phase});
    while (!unfinished.empty()) {
      std::vector<std::uint32_t> path = std::move(unfinished.back());
      unfinished.pop_back();
      const Node& last = nodes_[phases_[path.back()].to_site];
      if (last.flushes) {
        paths.push_back(std::move(path));
        continue;
      }
      for (const std::uint32_t phase : last.leaving) unfinished.emplace_back(path).push_back(phase);
    }
    return paths;
  }

  bool paths_can_be_told_apart(const SiteGroup& group) const {
    // A path through a non-flushing site lies in that site's group, except for its first phase.
    std::set<std::uint32_t> sources;
    for (const auto& [site, word] : group.words) {
      for (const std::uint32_t phase : nodes_[site].arriving) {
        if (nodes_[phases_[phase].from_site].flushes) sources.insert(phases_[phase].from_site);
      }
    }
    for (const std::uint32_t source : sources) {
      std::set<std::pair<std::uint32_t, std::uint32_t>> seen;
      for (const std::vector<std::uint32_t>& path : paths_from(source)) {
        const std::uint32_t end = phases_[path.back()].to_site;
        if (!group.words.contains(end)) continue;
        std::uint32_t words = 0;
        for (const std::uint32_t phase : path) {
          words |= 1U << group.words.at(phases_[phase].to_site);
        }
        if (!seen.emplace(end, words).second || seen.size() > most_paths_from_flush) return false;
      }
    }
    return true;
  }

  Flush plan_flush(std::uint32_t site, std::uint32_t word, const SiteGroup& group) const {
    Flush flush;
    RegisterSet held;
    for (const Piece& piece : group.pieces) {
      if (piece.first_word > word) break;
      flush.pieces.push_back(piece);
      held |= piece.registers.set();
    }
    flush.captures = captures(site);
    flush.prepare = flush.store = sites_[site];
    if (has_more_than_stamps(site)) {
      flush.scratch = find_scratch(nodes_[site].taken_here, held);
    } else if (!must_flush(site) && held.count() > 1) {
      placer_.place(flush, held,
                    site + 1 < sites_.size() ? sites_[site + 1].instruction : plan_.code.size());
    }
    return flush;
  }

  void write_plan() {
    std::vector<RecordForm>& records = plan_.table.records;
    for (std::uint32_t site = 0; site < sites_.size(); ++site) {
      const SiteGroup group = arrange(site).value();  // NOLINT(bugprone-unchecked-optional-access)
      const std::uint32_t word = group.words.at(site);
      plan_.sites.push_back({sites_[site], word, register_of(group.pieces, word), std::nullopt});
      if (!nodes_[site].flushes) continue;
      records.push_back({site, word, exits(site), {}});
      plan_.sites.back().flush.emplace(plan_flush(site, word, group)).tag =
          static_cast<std::uint32_t>(records.size());
    }
    for (std::uint32_t tag = 1; tag <= records.size(); ++tag) {
      for (const std::vector<std::uint32_t>& phases : paths_from(records[tag - 1].site)) {
        const auto end = std::ranges::lower_bound(records, phases_[phases.back()].to_site, {},
                                                  &RecordForm::site);
        SitePath& path = end->paths.emplace_back(SitePath{tag, {}});
        for (const std::uint32_t phase : phases) {
          path.steps.push_back({phase, plan_.sites[phases_[phase].to_site].word});
        }
      }
    }
    for (RecordForm& record : records) {
      std::ranges::sort(record.paths, std::greater(),
                        [](const SitePath& path) { return path.steps.size(); });
    }
  }

  SplicePlan& plan_;
  FlushPlacer placer_;
  const std::vector<Site>& sites_;
  const std::vector<Phase>& phases_;
  std::vector<Node> nodes_;
};

}  // namespace

void search_flushes(SplicePlan& plan, const ControlFlow& flow, const Structure& structure) {
  FlushSearch(plan, flow, structure).run();
}

}  // namespace tuner::tracer::nvidia
