#include "tracer/report/pipeline_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "tracer/diagnose/stall_reasons.hpp"

namespace tuner::tracer {
namespace {

constexpr double least_share_shown = 0.005;
constexpr double least_helper_share = 0.05;
/// Phases outside the pacing role rank lower, since they affect the kernel's time less.
constexpr double weight_of_other_roles = 0.2;

bool only_starts_and_exits(const Explanation& all, const RoleTimes& role) {
  return role.name == Role::helper && all.pacing != nullptr &&
         static_cast<double>(role.total_cycles) <
             least_helper_share * static_cast<double>(all.pacing->total_cycles);
}

template <class Admits>
std::vector<const PhaseAccount*> top_phases(const Explanation& all, std::size_t most,
                                            Admits admits) {
  std::vector<const PhaseAccount*> chosen;
  for (const PhaseAccount& account : all.phases) {
    if (std::max(account.share, account.exposed) >= least_share_shown &&
        !only_starts_and_exits(all, *account.role) && admits(account)) {
      chosen.push_back(&account);
    }
  }
  std::ranges::stable_sort(chosen, std::greater(), [&](const PhaseAccount* each) {
    return each->exposed + each->share * (each->role == all.pacing ? 1 : weight_of_other_roles);
  });
  chosen.resize(std::min(chosen.size(), most));
  return chosen;
}

std::string describe_row(const PhaseAccount& account) {
  const PhaseTimes& phase = *account.phase;
  std::string row =
      fmt::format("    {:#06x}-{:04x} {:<20.20} {:>8} {:>6} {:>6} {:5.1f}% {:5.1f}%",
                  phase.from_offset, phase.to_offset, phase.name, phase.count, phase.median_cycles,
                  phase.p95_cycles, 100 * account.share, 100 * account.exposed);
  for (const std::string& note : {phase.facts.source, describe_stalls(account.stalls, 2)}) {
    if (!note.empty()) row += fmt::format("  {:.50}", note);
  }
  return row + '\n';
}

std::string describe_stage(const Explanation& all, const RoleTimes& role, Stage stage,
                           const std::vector<const PhaseAccount*>& shown) {
  std::string rows;
  double share = 0;
  double exposed = 0;
  for (const PhaseAccount& account : all.phases) {
    if (account.role != &role || account.stage != stage) continue;
    share += account.share;
    exposed += account.exposed;
    if (std::ranges::count(shown, &account) != 0) rows += describe_row(account);
  }
  if (share == 0) return "";
  return fmt::format("   {:<56} {:5.1f}% {:5.1f}%\n{}",
                     stage == Stage::steady ? "steady state" : name_of(stage), 100 * share,
                     100 * exposed, rows);
}

}  // namespace

std::string describe_pace(const Explanation& explanation) {
  std::string text;
  if (explanation.turn) {
    text += fmt::format("  an iteration of the {}s' loop takes {:.0f} cycles",
                        name_of(explanation.pacing->name), explanation.turn->cycles);
    const char* lead = "; its critical path: ";
    for (const PathShare& part : explanation.critical_path) {
      if (part.share < least_share_shown) break;
      text += fmt::format("{}{} {:.0f}%", std::exchange(lead, ", "), part.name, 100 * part.share);
    }
    text += '\n';
  }
  if (const auto& tensor = explanation.tensor) {
    text += fmt::format("  tensor cores do {:.0f} TFLOP/s",
                        tensor->flops / std::max(explanation.microseconds, 1e-3) / 1e6);
    if (tensor->busy_share) {
      text += fmt::format(", busy for {:.1f}% of the time", 100 * *tensor->busy_share);
    }
    const char* lead = "; they overlap ";
    for (const auto& [name, overlap] :
         {std::pair{"softmax", tensor->softmax_overlap}, {"epilogue", tensor->epilogue_overlap}}) {
      if (overlap) {
        text +=
            fmt::format("{}{:.0f}% of the {}", std::exchange(lead, " and "), 100 * *overlap, name);
      }
    }
    text += '\n';
  }
  if (explanation.tensor_notice) text += fmt::format("  {}\n", *explanation.tensor_notice);
  return text;
}

std::string describe_phases(const Explanation& explanation, std::size_t most_rows) {
  const auto shown = top_phases(explanation, most_rows, [](const PhaseAccount&) { return true; });
  std::string text;
  for (const RoleTimes& role : explanation.trace->roles) {
    if (only_starts_and_exits(explanation, role)) continue;
    text += fmt::format("  {:<34} {:>8} {:>6} {:>6} {:>6} {:>6}\n",
                        fmt::format("{}, {} warps", name_of(role.name), role.warps), "count",
                        "median", "p95", "share", "lost");
    for (const Stage stage : {Stage::prologue, Stage::steady, Stage::tail}) {
      text += describe_stage(explanation, role, stage, shown);
    }
  }
  return text;
}

std::string describe_wait(const Explanation& explanation, const PhaseAccount& account) {
  if (!account.blocked) return "";
  std::string text = fmt::format("blocks in {:.0f}% of passes", 100 * *account.blocked);
  if (!account.waker) return text;
  const Waker& waker = *account.waker;
  if (waker.phase == account.phase) return text + ", until its last warp arrives";
  text += fmt::format(
      ", until {}the {}s' {:.30} at {:#06x}",
      waker.with_copy ? fmt::format("the {} from ", waker.phase->facts.load_name()) : "",
      name_of(waker.role->name), waker.phase->name, waker.phase->from_offset);
  if (waker.with_copy) return text + fmt::format(" lands, {} cycles on", waker.latency_cycles);
  const bool is_ahead = account.role != explanation.pacing && waker.role == explanation.pacing;
  return is_ahead ? text + ": it is ahead, not slow" : text;
}

std::string describe_waits(const Explanation& explanation, std::size_t most_rows) {
  std::string text;
  for (const PhaseAccount* wait : top_phases(explanation, most_rows, [](const PhaseAccount& each) {
         return each.blocked.value_or(0) >= least_share_shown;
       })) {
    text += fmt::format("  {} {:.30} at {:#06x} {}\n", name_of(wait->role->name), wait->phase->name,
                        wait->phase->from_offset, describe_wait(explanation, *wait));
  }
  return text.empty() ? "" : "\nWho waits for whom\n" + text;
}

}  // namespace tuner::tracer
