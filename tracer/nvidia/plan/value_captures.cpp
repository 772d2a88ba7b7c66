#include "tracer/nvidia/plan/value_captures.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tuner::tracer::nvidia {
namespace {

bool writes(const Instruction& instruction, RegisterName name) {
  return (name.is_uniform ? instruction.writes.uniform : instruction.writes.general)[name.number];
}

/// A bit for each scoreboard on which the kernel ever awaits this register.
std::uint32_t scoreboards_of(const Code& code, RegisterName name) {
  std::uint32_t mask = 0;
  for (const Instruction& instruction : code) {
    const auto scoreboard = instruction.word.scoreboard(field::write_scoreboard);
    if (scoreboard && writes(instruction, name)) mask |= 1U << *scoreboard;
  }
  return mask;
}

const char* find_obstacle(const SplicePlan& plan, std::size_t at, RegisterName name) {
  const auto any_writer = [&](auto test) {
    return std::ranges::any_of(
        plan.code, [&](const Instruction& each) { return writes(each, name) && test(each); });
  };
  if (!any_writer([](const Instruction& each) { return each.operation != Operation::call; })) {
    return "the kernel never writes it";
  }
  if (name.is_uniform) return nullptr;
  if (!plan.code[at].live_for_decoder[name.number]) return "it holds no value there";
  const bool is_accumulating =
      plan.use[at].out_of_bounds[name.number] &&
      any_writer([](const Instruction& each) { return each.operation == Operation::async_mma; });
  return is_accumulating ? "an MMA may still be writing it" : nullptr;
}

}  // namespace

std::optional<Refusal> plan_values(SplicePlan& plan, const std::vector<ValueSite>& requests) {
  for (const auto [at, name] : requests) {
    const auto offset = static_cast<std::uint32_t>(at * instruction_bytes);
    const auto site = std::ranges::find(plan.sites, Site{at, Site::Arrivals::all}, &SitePlan::site);
    const char* obstacle =
        site == plan.sites.end() ? "no probe fits there" : find_obstacle(plan, at, name);
    if (obstacle != nullptr) {
      return Refusal{
          fmt::format("{} cannot be recorded at {:#x}: {}", name.text(), offset, obstacle)};
    }
    plan.table.values.push_back({offset, name.text()});
    const bool may_be_in_flight = name.is_uniform || plan.use[at].out_of_bounds[name.number];
    site->values.push_back(
        {name, static_cast<std::uint32_t>(plan.table.records.size() + plan.table.values.size()),
         may_be_in_flight ? scoreboards_of(plan.code, name) : 0});
  }
  return std::nullopt;
}

}  // namespace tuner::tracer::nvidia
