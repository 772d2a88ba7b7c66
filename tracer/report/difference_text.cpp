#include "tracer/report/difference_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tracer/report/text.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t gaps_shown = 14;

std::string describe_side(const std::string& name, const Explanation& kernel) {
  std::string text = fmt::format("  {:.60}: {:.1f} us {} probes", name, kernel.microseconds,
                                 kernel.trace->microseconds ? "without" : "with");
  if (kernel.busy_share() > 0) {
    text += fmt::format(", tensor cores {:.1f}% busy", 100 * kernel.busy_share());
  }
  if (kernel.turn) text += fmt::format(", {:.0f} cycles a loop iteration", kernel.turn->cycles);
  if (kernel.turn && kernel.turn->flops > 0) {
    text += fmt::format(" of {:.2f} Mflop a warp", kernel.turn->flops / 1e6);
  }
  if (kernel.trace->sm_megahertz > 0) {
    text += fmt::format(", at {:.0f} MHz", kernel.trace->sm_megahertz);
  }
  if (kernel.tensor_notice) text += fmt::format("\n    {}", *kernel.tensor_notice);
  return text + fmt::format("\n    {}\n", title_of(*kernel.trace));
}

std::string describe_gap(const Gap& gap) {
  std::string text =
      fmt::format("  {:<42.42} {:>8.1f} {:>8.1f} {:>+8.1f}", title_of(gap), gap.first.microseconds,
                  gap.second.microseconds, gap.microseconds());
  if (gap.first.cycles_per_megaflop && gap.second.cycles_per_megaflop) {
    text += fmt::format(" {:>6.0f} {:>6.0f}", *gap.first.cycles_per_megaflop,
                        *gap.second.cycles_per_megaflop);
  }
  if (!gap.first.phases.empty()) {
    const PhaseTimes& phase = *gap.first.phases.front();
    text += fmt::format("  {:#06x} {:.40}", phase.from_offset, phase.facts.source);
  }
  return text + '\n';
}

}  // namespace

std::string title_of(const Gap& gap) {
  if (!gap.role || !gap.stage) return gap.name;
  return fmt::format("{}, {}: {}", name_of(*gap.role), name_of(*gap.stage), gap.name);
}

std::string describe(const Difference& difference, const std::string& first_name,
                     const std::string& second_name) {
  std::string text =
      fmt::format("A takes {:.1f} us {} than B\n", std::abs(difference.microseconds()),
                  difference.microseconds() < 0 ? "less" : "more");
  text += describe_side("A, " + first_name, *difference.first) +
          describe_side("B, " + second_name, *difference.second);
  if (std::abs(difference.work_ratio - 1) > 0.001) {
    text += fmt::format("  A does {:.3f} times the flops, so B's times are scaled by that\n",
                        difference.work_ratio);
  }
  text += fmt::format("\n  {:<42} {:>8} {:>8} {:>8}", "time with no MMA running", "A, us", "B, us",
                      "gap");
  if (difference.first->tensor && difference.second->tensor) text += "  cycles/Mflop  in A";
  text += '\n';
  std::vector<double> sizes;
  sizes.reserve(difference.gaps.size());
  for (const Gap& gap : difference.gaps) sizes.push_back(std::abs(gap.microseconds()));
  std::ranges::sort(sizes, std::greater());
  double rest = difference.remainder_microseconds;
  for (const Gap& gap : difference.gaps) {
    if (sizes.size() > gaps_shown && std::abs(gap.microseconds()) <= sizes[gaps_shown]) {
      rest += gap.microseconds();
    } else {
      text += describe_gap(gap);
    }
  }
  return text + fmt::format("  {:<60} {:>+8.1f}\n  {:<60} {:>+8.1f}\n", "remainder", rest,
                            "difference", difference.microseconds());
}

}  // namespace tuner::tracer
