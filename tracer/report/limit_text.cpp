#include "tracer/report/limit_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/text.hpp"

namespace tuner::tracer {
namespace {

constexpr double gemm_intensity = 30;  // Flops for each byte.

const char* way_past(LimitKind kind) {
  if (kind == LimitKind::launch) return "fusing";
  return kind == LimitKind::memory ? "moving fewer bytes, or fusing,"
                                   : "fewer operations, or a narrower type,";
}

std::string describe_rate(const Limit& limit) {
  if (limit.kind == LimitKind::launch) {
    return fmt::format("a launch with so little work takes at least {:.1f} us",
                       limit.share_of_peak * limit.microseconds);
  }
  if (limit.kind == LimitKind::memory) {
    return fmt::format("{:.1f} MB at {:.2f} TB/s; this GPU streams that much at {:.2f}",
                       limit.bytes / 1e6, limit.bytes / limit.microseconds / 1e6,
                       limit.peak_bytes_per_second / 1e12);
  }
  return fmt::format("{:.2f} GFLOP at {:.1f} TFLOP/s; this GPU's peak for them is {:.1f}",
                     limit.flops / 1e9, limit.flops / limit.microseconds / 1e6,
                     limit.peak_flops_per_second / 1e12);
}

}  // namespace

std::string describe_limit(const Explanation& explanation) {
  const std::string problem = explanation.trace->metrics
                                  ? "the bytes that TMA moves could not be counted"
                                  : explanation.trace->metrics_problem;
  if (!explanation.limit) {
    return problem.empty() ? "" : fmt::format("\nLimit: unknown, since {}\n", clip(problem, 300));
  }
  const Limit& limit = *explanation.limit;
  std::string text = fmt::format("\nLimit: {}, {:.0f}% reached\n  {}\n", name_of(limit.kind),
                                 100 * limit.share_of_peak, describe_rate(limit));
  if (limit.kind == LimitKind::compute && !explanation.has_mma &&
      limit.flops > gemm_intensity * limit.bytes) {
    text += "  If this is a GEMM or a convolution, tensor cores have a far higher limit.\n";
  }
  if (!limit.is_reached()) return text;
  return text +
         fmt::format("  The kernel is at its limit. Only {} can help.\n", way_past(limit.kind));
}

std::string describe_experiment(const Experiment& experiment) {
  const std::string condition = clip(experiment.condition, 120);
  if (!experiment.dropped.empty()) {
    return fmt::format("{}: dropped, since {}", condition, clip(experiment.dropped, 200));
  }
  return fmt::format("{}, {:.1f} -> {:.1f} us", condition, experiment.original_microseconds,
                     experiment.microseconds);
}

std::string describe_basis(const Finding& finding) {
  constexpr double least_difference = 0.03;
  if (finding.dropped != nullptr) {
    return "an estimate; its experiment was dropped, since " + clip(finding.dropped->dropped, 200);
  }
  if (finding.experiment == nullptr) return "an estimate";
  const bool is_cut = finding.experiment->gain_share() > finding.gain_share + least_difference;
  return "measured: " + describe_experiment(*finding.experiment) +
         (is_cut ? "; a repair must still do the necessary work" : "");
}

std::string describe_line_costs(const Explanation& explanation, std::size_t most_rows) {
  constexpr double least_share = 0.05;
  std::vector<LineCost> lines = explanation.lines;
  std::erase_if(lines, [](const LineCost& line) { return line.share < least_share; });
  std::ranges::stable_sort(lines, std::greater(), &LineCost::share);
  lines.resize(std::min(lines.size(), most_rows));
  std::string text;
  for (const LineCost& line : lines) {
    text += fmt::format("  {:5.1f}%  {}:{}  {}\n", 100 * line.share, clip(line.source->file, 60),
                        line.source->line, clip(trim(line.source->text), 80));
  }
  return text.empty() ? "" : "\nSource lines, by their share of the warps' time\n" + text;
}

}  // namespace tuner::tracer
