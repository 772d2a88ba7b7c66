#include "tracer/splice/record_planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace tuner::tracer {
namespace {

using SiteNumbers = std::span<const std::uint32_t>;

constexpr std::size_t most_sites_in_record = Record().words.size();

// Cycles by which a record delays its warp, apart from its clock reads.
constexpr std::uint32_t bookkeeping_cycles = 6;
constexpr std::uint32_t narrow_record_cycles = 60;

class RecordPlanner {
 public:
  RecordPlanner(const SplicePlan& plan, const ControlFlow& flow, const Structure& structure,
                const std::vector<RegisterUse>& use)
      : code_(plan.code),
        store_latency_(plan.architecture.latencies.math_to_store),
        flow_(flow),
        sites_(structure.sites),
        use_(use),
        leaving_(sites_.size()),
        arriving_(sites_.size()) {
    for (const Stretch& stretch : structure.stretches) {
      leaving_[stretch.from_site].push_back(&stretch);
      ++arriving_[stretch.to_site];
    }
  }

  /// Runs of sites of which each always, and only, follows the one before.
  std::vector<std::vector<std::uint32_t>> find_chains() const {
    std::vector<std::vector<std::uint32_t>> chains;
    std::vector<bool> chained(sites_.size());
    for (std::size_t first = 0; first < sites_.size(); ++first) {
      if (chained[first]) continue;
      std::vector<std::uint32_t>& chain = chains.emplace_back();
      for (std::size_t site = first; !chained[site];) {
        chained[site] = true;
        chain.push_back(static_cast<std::uint32_t>(site));
        if (leaving_[site].size() != 1) break;
        site = leaving_[site].front()->to_site;
        if (arriving_[site] != 1 || sites_[site].arrivals == Site::Arrivals::exiting) break;
      }
    }
    return chains;
  }

  /// Cuts the chain into the records that delay it least, working from its end.
  std::optional<Refusal> cut(SiteNumbers chain, SplicePlan& plan) const {
    struct Choice {
      RecordPlan first_record;
      std::uint32_t cycles_to_end = 0;
    };
    std::vector<Choice> best(chain.size() + 1);
    for (std::size_t start = chain.size(); start-- > 0;) {
      Choice& choice = best[start];
      for (std::size_t count = std::min(most_sites_in_record, chain.size() - start); count > 0;
           --count) {
        const auto record = place(chain.subspan(start, count));
        if (!record) continue;
        const std::uint32_t cycles = delay_cycles(*record) + best[start + count].cycles_to_end;
        if (choice.first_record.sites.empty() || cycles < choice.cycles_to_end) {
          choice = {*record, cycles};
        }
      }
      if (choice.first_record.sites.empty()) {
        return Refusal{fmt::format("no register is dead at {:#x}",
                                   sites_[chain[start]].instruction * instruction_bytes)};
      }
    }
    for (std::size_t start = 0; start < chain.size(); start += plan.records.back().sites.size()) {
      plan.records.push_back(best[start].first_record);
      const SiteNumbers members = chain.subspan(start, plan.records.back().sites.size());
      plan.table.record_sites.emplace_back(members.begin(), members.end());
    }
    return std::nullopt;
  }

 private:
  std::uint32_t delay_cycles(const RecordPlan& record) const {
    if (!record.wide) return narrow_record_cycles;
    if (record.store != record.sites.back()) return bookkeeping_cycles;
    // A stall in front of a tensor wait is free whenever the product is still running.
    const bool may_be_hidden = code_[record.store.instruction].operation == Operation::tensor_wait;
    return bookkeeping_cycles + (may_be_hidden ? store_latency_ / 2 : store_latency_);
  }

  std::optional<RecordPlan> place(SiteNumbers members) const {
    RecordPlan record;
    RegisterSet taken;
    for (const std::uint32_t site : members) {
      record.sites.push_back(sites_[site]);
      taken |= use_[sites_[site].instruction].busy;
    }
    for (const std::uint32_t site : members.first(members.size() - 1)) {
      for (const std::size_t at : leaving_[site].front()->instructions) {
        taken |= use_[at].busy | use_[at].touched;
      }
    }
    record.store = record.sites.back();
    record.wide = find_free(taken, 4).has_value();
    if (!record.wide && members.size() > 1) return std::nullopt;
    if (record.wide) postpone_store(record, taken);

    const std::uint32_t count = record.wide ? 4 : 1;
    const auto unused = find_free(taken | use_[record.store.instruction].touched_from_here, count);
    const auto dead = unused ? unused : find_free(taken, count);
    if (!dead) return std::nullopt;
    record.first_register = *dead;
    if (!unused) record.release = release_site(record.store, register_run(*dead, count));
    return record;
  }

  /// Whether a probe's instruction can move from in front of this one to in front of the next.
  bool can_pass(std::size_t at) const {
    const Operation operation = code_[at].operation;
    return flow_.runs_straight_on(at) && operation != Operation::collective_begin &&
           operation != Operation::barrier_wait;
  }

  /// Lets the kernel's own instructions fill the cycles between the last clock read and the store.
  void postpone_store(RecordPlan& record, RegisterSet& taken) const {
    if (record.store.arrivals != Site::Arrivals::all) return;
    const auto next_site = std::ranges::upper_bound(sites_, record.store);
    const std::size_t end = next_site == sites_.end() ? code_.size() : next_site->instruction;
    RegisterSet wider = taken;
    std::size_t at = record.store.instruction;
    for (std::uint64_t cycles = 0; cycles < store_latency_; ++at) {
      if (at + 1 >= end || !can_pass(at)) return;
      cycles += code_[at].word.get(field::stall_cycles);
      wider |= use_[at].touched | use_[at + 1].busy;
    }
    if (!find_free(wider, 4)) return;
    taken = wider;
    record.store = {at, Site::Arrivals::all};
  }

  /// As late as the straight code after the store allows.
  Site release_site(Site store, const RegisterSet& borrowed) const {
    if (store.arrivals == Site::Arrivals::from_above) return store;
    std::size_t at = store.instruction;
    while ((use_[at].touched & borrowed).none() && can_pass(at)) ++at;
    return at == store.instruction ? store : Site{at, Site::Arrivals::all};
  }

  const Code& code_;
  std::uint32_t store_latency_;
  const ControlFlow& flow_;
  const std::vector<Site>& sites_;
  const std::vector<RegisterUse>& use_;
  std::vector<std::vector<const Stretch*>> leaving_;
  std::vector<std::size_t> arriving_;
};

}  // namespace

std::optional<Refusal> plan_records(SplicePlan& plan, const ControlFlow& flow,
                                    const Structure& structure,
                                    const std::vector<RegisterUse>& use) {
  plan.records.clear();
  plan.table.record_sites.clear();
  const RecordPlanner planner(plan, flow, structure, use);
  for (const std::vector<std::uint32_t>& chain : planner.find_chains()) {
    if (auto refusal = planner.cut(chain, plan)) return refusal;
  }
  return std::nullopt;
}

}  // namespace tuner::tracer
