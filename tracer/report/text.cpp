#include "tracer/report/text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/amd/isa/target.hpp"
#include "tracer/diagnose/warnings.hpp"
#include "tracer/model/kernel_name.hpp"
#include "tracer/report/chip_text.hpp"
#include "tracer/report/limit_text.hpp"
#include "tracer/report/memory_text.hpp"
#include "tracer/report/pipeline_text.hpp"
#include "tracer/report/timeline_text.hpp"
#include "tracer/report/value_text.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t most_rows = 40;
constexpr std::size_t warps_shown = 4;
constexpr std::size_t tiles_shown = 12;
constexpr double telling_correlation = 0.3;

double microseconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

std::string describe_findings(const Explanation& explanation, std::size_t most) {
  const bool is_at_limit = explanation.limit && explanation.limit->is_reached();
  if (explanation.findings.empty() && (is_at_limit || !can_blame_phases(explanation))) {
    return "";
  }
  if (explanation.findings.empty()) return "\nNo finding could gain as much as 0.5%.\n";
  std::string text = "\nFindings, by the most that each could gain\n";
  for (std::size_t rank = 0; rank < std::min(most, explanation.findings.size()); ++rank) {
    const Finding& finding = explanation.findings[rank];
    // The evidence for a phase names its source already.
    const bool has_place = finding.phase == nullptr && !finding.source.empty();
    text +=
        fmt::format("  {}. {:.1f} us, {:.1f}%: {}{}\n     {}\n     {}\n     try: {}\n", rank + 1,
                    finding.gain_share * explanation.microseconds, 100 * finding.gain_share,
                    finding.title, has_place ? " (" + clip(finding.source, 80) + ")" : "",
                    clip(finding.evidence, 400), describe_basis(finding), finding.remedy);
  }
  return text;
}

std::string describe_chip(const Explanation& explanation) {
  const Trace& trace = *explanation.trace;
  if (!trace.schedule) {
    return fmt::format("\nChip\n  SMs idle for {:.1f}% of the time\n", 100 * trace.idle_sm_share);
  }
  const Schedule& schedule = *trace.schedule;
  const double waves = static_cast<double>(trace.blocks) /
                       std::max(1.0, 1.0 * schedule.sms * schedule.most_resident);
  std::string text = fmt::format(
      "\nChip\n  {:.2f} waves on {} of {} SMs, with up to {} on each\n"
      "  SMs idle for {:.1f}% of the time: {:.1f}% at the start, {:.1f}% between blocks, {:.1f}% "
      "in the tail\n"
      "  blocks lived for {:.1f} to {:.1f} us, with a median of {:.1f}",
      waves, schedule.sms_used, schedule.sms, describe_count(schedule.most_resident, "block"),
      100 * trace.idle_sm_share, 100 * schedule.lead_share, 100 * schedule.gap_share,
      100 * schedule.tail_share, microseconds(schedule.life_ns.front()),
      microseconds(schedule.life_ns.back()),
      microseconds(schedule.life_ns[Schedule::quantiles / 2]));
  if (trace.probes != ProbeKind::schedule && schedule.most_work > 0) {
    text += fmt::format("; SMs got {:.2f} to {:.2f} times the mean work", schedule.least_work,
                        schedule.most_work);
  }
  text += '\n';
  if (std::abs(schedule.life_correlation) > telling_correlation &&
      schedule.life_ns[Schedule::quantiles - 2] / 2 > schedule.life_ns[1]) {
    text += fmt::format("  on an SM, a long block is mostly followed by a {} one\n",
                        schedule.life_correlation > 0 ? "long" : "short");
  }
  const std::span turns(explanation.tile_turns);
  if (turns.size() > 1 && std::ranges::min(turns) != std::ranges::max(turns)) {
    text += fmt::format("  tiles on one SM, in loop iterations: {}\n",
                        fmt::join(turns.first(std::min(turns.size(), tiles_shown)), ", "));
  }
  return text;
}

std::string describe_diagnosis(const Trace& trace, const LastSites& diagnosis, std::size_t rows) {
  const char* outcome = trace.ending == Ending::hang ? "HUNG" : "FAULTED";
  std::string text = fmt::format("  the launch {}; {} warps had exited, and {} had not started\n",
                                 trace.ending == Ending::finished ? "finished" : outcome,
                                 diagnosis.warps_exited, diagnosis.warps_not_started);
  const std::uint32_t in_block = std::max(trace.warps_per_block, 1U);
  for (const LastSite& stop :
       std::span(diagnosis.stops).first(std::min(rows, diagnosis.stops.size()))) {
    text += fmt::format("  {:>7} warps in {:.60} from {:#06x}:", stop.warps.size(), stop.phase,
                        stop.offset);
    for (const std::uint32_t warp :
         std::span(stop.warps).first(std::min(warps_shown, stop.warps.size()))) {
      text += fmt::format(" block {} warp {};", warp / in_block, warp % in_block);
    }
    text.back() = stop.warps.size() > warps_shown ? ';' : '\n';
    if (stop.warps.size() > warps_shown) text += " ...\n";
  }
  if (rows < diagnosis.stops.size()) {
    text += fmt::format("  and {} more places; see --json\n", diagnosis.stops.size() - rows);
  }
  return text;
}

std::string describe_body(const Explanation& explanation, std::size_t rows) {
  const Trace& trace = *explanation.trace;
  if (trace.diagnosis) return describe_diagnosis(trace, *trace.diagnosis, rows);
  std::string text = describe_limit(explanation) + describe_findings(explanation, 1 + rows / 8) +
                     describe_line_costs(explanation, 1 + rows / 8);
  if (explanation.memory) text += describe_memory(trace, *explanation.memory, rows);
  if (trace.probes == ProbeKind::pipeline) {
    text += "\nPipeline, in SM cycles. Share is of the role's time; lost is of the kernel's";
    text += explanation.has_mma ? ", with no MMA running\n" : "\n";
    text += describe_pace(explanation) + describe_phases(explanation, rows);
    if (trace.sampling.counts.empty()) {
      text += fmt::format("  no stall reasons: {:.200}\n", trace.sampling.problem);
    }
    text += describe_waits(explanation, 1 + rows / 8);
  }
  text += describe_values(trace) + describe_chip(explanation);
  return explanation.chip && rows == most_rows ? text + describe(*explanation.chip) : text;
}

}  // namespace

std::string title_of(const Trace& trace) {
  return clip(short_name(trace.kernel), 120) +
         (trace.label.empty() ? "" : " on " + clip(trace.label, 80));
}

std::string describe(const Explanation& explanation, std::size_t most_characters) {
  const Trace& trace = *explanation.trace;
  std::string head = fmt::format(
      "{}\n  {} of {}, {} probes", title_of(trace), describe_count(trace.blocks, "block"),
      describe_count(trace.warps_per_block, "warp"), name_of(trace.probes));
  if (explanation.microseconds > 0) {
    head += fmt::format("; {:.1f} us {} probes", explanation.microseconds,
                        trace.microseconds || trace.metrics ? "without" : "with");
  }
  head += '\n';
  for (const std::string& warning : explanation.warnings) {
    head += fmt::format("  WARNING: {}\n", warning);
  }
  const std::string foot = (trace.probes == ProbeKind::pipeline ? draw_timeline(explanation) : "") +
                           "\nTrust: " + describe_trust(trace) + '\n';
  const std::size_t room = most_characters - std::min(most_characters, head.size() + foot.size());
  std::string body;
  for (std::size_t rows = most_rows; rows > 0 && (body.empty() || body.size() > room); rows -= 2) {
    body = describe_body(explanation, rows);
  }
  if (body.size() > room) body.resize(body.substr(0, room).rfind('\n') + 1);
  return head + body + foot;
}

std::string describe_trust(const Trace& trace) {
  std::string text = "overhead not measured";
  if (trace.overhead_percent) text = fmt::format("overhead {:+.1f}%", *trace.overhead_percent);
  if (trace.overhead_error_percent) {
    text += fmt::format(" +- {:.2f}", *trace.overhead_error_percent);
  }
  if (trace.overhead_is_from_copy) text += " on a copy";
  if (trace.overlap_lost) text += ", OVERLAP with the previous kernel LOST";
  if (trace.output_identical) {
    text += *trace.output_identical ? ", output bit-identical" : ", output DIFFERENT";
  } else {
    text += ", output not compared";
  }
  text += fmt::format(", {:.1f}% of instructions unchanged, {} registers added",
                      trace.preserved_percent, trace.registers_added);
  if (trace.occupancy_lost_percent > 0) {
    text += fmt::format(", which cost {:.0f}% of the OCCUPANCY", trace.occupancy_lost_percent);
  }
  text += fmt::format("; {} sites", trace.sites);
  if (trace.sites_dropped > 0) {
    text += fmt::format(" and {} dropped for lack of a register", trace.sites_dropped);
  }
  text += fmt::format(", {} records, {} lost, {} stamps unmatched", trace.records,
                      trace.lost_records, trace.unmatched_stamps);
  if (const auto& sample = trace.block_sample) {
    text += fmt::format(
        "; phases and counts are from a sample of {} of {} blocks, whose life changed by {:+.0f}%",
        sample->blocks, trace.blocks, sample->slowdown_percent);
  }
  return trace.amd_target.empty() ? text : fmt::format("{}; {}", text, amd::never_run_notice);
}

}  // namespace tuner::tracer
