#include "tracer/report/detail_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "platform/text.hpp"
#include "tracer/diagnose/findings.hpp"
#include "tracer/diagnose/stall_reasons.hpp"
#include "tracer/report/pipeline_text.hpp"
#include "tracer/report/text.hpp"
#include "tracer/report/timeline_text.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t instructions_shown = 400;
constexpr std::size_t stalls_shown = 6;

std::string describe_code(const Trace& trace, const Listing& listing, const PhaseTimes& phase) {
  std::map<std::size_t, std::uint64_t> samples;
  for (const StallCount& count : trace.sampling.counts) samples[count.offset] += count.samples;
  std::string text = samples.empty() ? "" : "    offset samples\n";
  std::int32_t last_place = SourceMap::nowhere;
  std::size_t shown = 0;
  for (const CodeRange range : phase.facts.code) {
    const std::size_t end =
        std::min<std::size_t>(range.end_offset / listing.bytes_each, listing.instructions.size());
    for (std::size_t index = range.from_offset / listing.bytes_each; index < end; ++index) {
      if (listing.instructions[index].empty()) continue;
      if (shown++ == instructions_shown) return text + "    ...; --html has the rest\n";
      const std::int32_t place =
          index < listing.source.places.size() ? listing.source.places[index] : SourceMap::nowhere;
      if (std::exchange(last_place, place) != place && place != SourceMap::nowhere) {
        const SourceText& line = listing.source.lines[static_cast<std::size_t>(place)];
        text += fmt::format("    // {}:{}: {:.160}\n", line.file, line.line, trim(line.text));
      }
      const std::size_t offset = index * listing.bytes_each;
      text += fmt::format("    {:#06x} {:>7} {}\n", offset,
                          samples.contains(offset) ? std::to_string(samples.at(offset)) : "",
                          listing.instructions[index]);
    }
  }
  return text;
}

std::string describe_phase(const Explanation& all, const PhaseAccount& account) {
  const PhaseTimes& phase = *account.phase;
  std::string text = fmt::format(
      "\n{}, {}: {}, up to {:#06x}\n  {} passes; median {}, p95 {}, longest {} cycles; {:.1f}% of "
      "the role's time; {:.1f} us lost\n",
      name_of(account.role->name), name_of(account.stage), mention(phase), phase.to_offset,
      phase.count, phase.median_cycles, phase.p95_cycles, phase.max_cycles, 100 * account.share,
      account.exposed * all.microseconds);
  if (account.overlap && all.busy_share() > 0) {
    text += fmt::format("  MMAs run in {:.0f}% of it\n", 100 * *account.overlap);
  }
  if (account.blocked) text += fmt::format("  it {}\n", describe_wait(all, account));
  if (!account.stalls.empty()) {
    text += fmt::format("  stalls: {}\n", describe_stalls(account.stalls, stalls_shown));
  }
  return text;
}

std::string describe_selection(const Selection& selection) {
  std::string text = fmt::format("\n{} steps of the kept warps, in SM cycles\n", selection.count);
  if (selection.count == 0) return text;
  text +=
      fmt::format("  {:<40} {:>8} {:>7} {:>8} {:>11}\n", "", "count", "median", "longest", "total");
  for (const PhaseSteps& sum : selection.phases) {
    text += fmt::format("  {:<8} {:#06x} {:<24.24} {:>8} {:>7} {:>8} {:>11}\n", name_of(sum.role),
                        sum.phase->from_offset, sum.phase->name, sum.count, sum.median_cycles,
                        sum.max_cycles, sum.total_cycles);
  }
  text += fmt::format("\nThe first {}\n  {:>10} {:>7} {:>4} {:>7}\n", selection.earliest.size(),
                      "start, us", "block", "warp", "cycles");
  for (const Step& step : selection.earliest) {
    text += fmt::format("  {:>10.3f} {:>7} {:>4} {:>7}  {:#06x} {:.40}\n", step.start_microseconds,
                        step.warp->block, step.warp->warp, step.cycles, step.phase->from_offset,
                        step.phase->name);
  }
  return text;
}

}  // namespace

std::string describe_detail(const Explanation& explanation, const Filter& filter) {
  const Trace& trace = *explanation.trace;
  std::string text = title_of(trace) + '\n';
  if (filter.picks_steps()) {
    text += draw_timeline(explanation, filter) + describe_selection(select_steps(trace, filter));
  }
  for (const PhaseAccount& account : explanation.phases) {
    if (filter.picks_steps() || !filter.admits(account.role->name, *account.phase)) continue;
    text += describe_phase(explanation, account);
    if (trace.listing && !filter.phase.empty()) {
      text += describe_code(trace, *trace.listing, *account.phase);
    }
  }
  return text + "\nTrust: " + describe_trust(trace) + '\n';
}

}  // namespace tuner::tracer
