#include "tracer/splice/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tracer/analysis/liveness.hpp"
#include "tracer/analysis/structure.hpp"
#include "tracer/isa/nvidia/code_offsets.hpp"
#include "tracer/splice/probes.hpp"

namespace tuner::tracer {
namespace {

std::optional<std::string> find_obstacle(const Cubin& cubin, const Kernel& kernel,
                                         const Code& code) {
  if (const auto reference = cubin.immovable_reference(kernel)) {
    return fmt::format("its code cannot move, because of {}", *reference);
  }
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Instruction& instruction = code[at];
    if (instruction.operation == Operation::unknown_jump ||
        (holds_code_offset(instruction) && !target_index(code, at)) ||
        (instruction.operation == Operation::call && !find_return_address(code, at))) {
      return fmt::format("the splicer cannot follow the {} at {:#x}", instruction.mnemonic,
                         at * instruction_bytes);
    }
  }
  return std::nullopt;
}

/// Sharing a scoreboard with the kernel only lengthens waits for zero, so the least used will do.
/// It would upset a DEPBAR's count, though.
std::optional<std::uint32_t> choose_scoreboard(const Code& code) {
  const std::size_t forbidden = code.size() * 2 + 1;
  std::array<std::size_t, scoreboard_count> uses{};
  for (const Instruction& instruction : code) {
    for (std::uint32_t scoreboard = 0; scoreboard < scoreboard_count; ++scoreboard) {
      std::size_t& count = uses.at(scoreboard);
      count += instruction.word.get(field::write_scoreboard) == scoreboard ? 1U : 0U;
      count += instruction.word.get(field::read_scoreboard) == scoreboard ? 1U : 0U;
      if (instruction.operation == Operation::counted_wait &&
          instruction.operands.starts_with(fmt::format("SB{}", scoreboard))) {
        count += forbidden;
      }
    }
  }
  const auto* least = std::ranges::min_element(uses);
  if (*least >= forbidden) return std::nullopt;
  return static_cast<std::uint32_t>(least - uses.begin());
}

/// The highest aligned run of `count` registers outside `taken`.
std::optional<std::uint32_t> find_free(const RegisterSet& taken, std::uint32_t count,
                                       std::uint32_t limit = 256) {
  const RegisterSet run((1U << count) - 1);
  for (std::uint32_t end = limit / count * count; end >= count; end -= count) {
    if ((taken & run << (end - count)).none()) return end - count;
  }
  return std::nullopt;
}

std::optional<ProbeState> choose_state(const Code& code, const Architecture& architecture) {
  RegisterSet taken;
  for (const Instruction& instruction : code) {
    taken |= instruction.reads.uniform | instruction.writes.uniform;
  }
  const auto take = [&](std::uint32_t count) {
    const auto first = find_free(taken, count, architecture.uniform_registers);
    if (first) taken |= RegisterSet((1U << count) - 1) << *first;
    return first;
  };
  const auto address = take(2);
  const auto bytes_written = take(1);
  const auto sm = take(1);
  const auto scoreboard = choose_scoreboard(code);
  if (!address || !bytes_written || !sm || !scoreboard) return std::nullopt;
  return ProbeState{*address, *bytes_written, *sm, *scoreboard};
}

/// Groups sites into records, and finds each its registers.
class RecordPlanner {
 public:
  RecordPlanner(const ControlFlow& flow, const Structure& structure, std::vector<RegisterUse> use)
      : flow_(flow),
        sites_(structure.sites),
        use_(std::move(use)),
        leaving_(sites_.size()),
        arriving_(sites_.size()),
        planned_(sites_.size()) {
    for (const Stretch& stretch : structure.stretches) {
      leaving_[stretch.from_site].push_back(&stretch);
      ++arriving_[stretch.to_site];
    }
  }

  std::optional<Refusal> fill(SplicePlan& plan) {
    for (std::size_t site = 0; site < sites_.size(); ++site) {
      if (planned_[site]) continue;
      RegisterSet taken = use_[sites_[site].instruction].busy;
      const std::vector<std::uint32_t> members = gather(site, taken);
      const auto record = place(members, taken);
      if (!record) {
        return Refusal{fmt::format("no register is dead at {:#x}",
                                   sites_[site].instruction * instruction_bytes)};
      }
      plan.records.push_back(*record);
      plan.table.record_sites.push_back(members);
    }
    return std::nullopt;
  }

 private:
  /// The stretch to a site that always and only follows this one.
  const Stretch* sole_way_on(std::size_t site) const {
    if (leaving_[site].size() != 1) return nullptr;
    const Stretch* stretch = leaving_[site].front();
    const std::size_t next = stretch->to_site;
    const bool joins =
        arriving_[next] == 1 && !planned_[next] && sites_[next].arrivals != Site::Arrivals::exiting;
    return joins ? stretch : nullptr;
  }

  /// Takes on following sites while four registers stay dead all the way.
  std::vector<std::uint32_t> gather(std::size_t site, RegisterSet& taken) {
    std::vector<std::uint32_t> members;
    while (true) {
      members.push_back(static_cast<std::uint32_t>(site));
      planned_[site] = true;
      const Stretch* stretch = sole_way_on(site);
      if (stretch == nullptr || members.size() == Record().words.size()) return members;
      RegisterSet wider = taken | use_[sites_[stretch->to_site].instruction].busy;
      for (const std::size_t at : stretch->instructions) wider |= use_[at].busy | use_[at].touched;
      if (!find_free(wider, 4)) return members;
      taken = wider;
      site = stretch->to_site;
    }
  }

  std::optional<RecordPlan> place(const std::vector<std::uint32_t>& members,
                                  const RegisterSet& taken) const {
    RecordPlan record;
    for (const std::uint32_t site : members) record.sites.push_back(sites_[site]);
    const Site last = record.sites.back();
    for (const std::uint32_t count : {4U, 1U}) {
      record.wide = count == 4;
      const auto unused = find_free(taken | use_[last.instruction].touched_from_here, count);
      const auto dead = unused ? unused : find_free(taken, count);
      if (!dead) continue;
      record.first_register = *dead;
      if (!unused) record.release = release_site(last, RegisterSet((1U << count) - 1) << *dead);
      return record;
    }
    return std::nullopt;
  }

  /// As late as the straight code after the store allows.
  Site release_site(Site store, const RegisterSet& borrowed) const {
    if (store.arrivals == Site::Arrivals::from_above) return store;
    std::size_t at = store.instruction;
    while ((use_[at].touched & borrowed).none() && flow_.runs_straight_on(at)) ++at;
    return at == store.instruction ? store : Site{at, Site::Arrivals::all};
  }

  const ControlFlow& flow_;
  const std::vector<Site>& sites_;
  std::vector<RegisterUse> use_;
  std::vector<std::vector<const Stretch*>> leaving_;
  std::vector<std::size_t> arriving_;
  std::vector<bool> planned_;
};

}  // namespace

std::variant<SplicePlan, Refusal> plan_splice(const Cubin& cubin, const Kernel& kernel, Code code) {
  const Architecture* architecture = find_architecture(cubin.sm_version());
  if (architecture == nullptr) {
    return Refusal{
        fmt::format("it is built for sm_{}, and probes exist for sm_90 only", cubin.sm_version())};
  }
  if (auto obstacle = find_obstacle(cubin, kernel, code)) return Refusal{std::move(*obstacle)};
  const auto state = choose_state(code, *architecture);
  if (!state) return Refusal{"it leaves no four uniform registers and one scoreboard to spare"};
  if (code.empty() ||
      kernel.register_count < start_up_registers + architecture->reserved_registers) {
    return Refusal{fmt::format("it has only {} registers", kernel.register_count)};
  }

  const ControlFlow flow(code);
  const Structure structure = analyse_structure(code, flow);
  RecordPlanner planner(
      flow, structure,
      analyse_registers(code, flow, kernel.register_count, architecture->reserved_registers));
  SplicePlan plan{kernel, std::move(code), *architecture, *state, {}, {}};
  if (auto refusal = planner.fill(plan)) return *refusal;
  plan.table.phases = structure.phases;
  for (const Site site : structure.sites) {
    plan.table.site_offsets.push_back(
        static_cast<std::uint32_t>(site.instruction * instruction_bytes));
  }
  return plan;
}

}  // namespace tuner::tracer
