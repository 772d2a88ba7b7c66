#include "cli/output/program_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/json.hpp"
#include "platform/text.hpp"
#include "tracer/instrument/kernel_pattern.hpp"
#include "tracer/report/detail_text.hpp"
#include "tracer/report/documents.hpp"
#include "tracer/report/text.hpp"

namespace tuner::cli {
namespace {

/// As many of the lines as fit, and a count of the rest.
std::string first_lines(const std::vector<std::string>& lines, std::size_t most_characters) {
  std::string text;
  for (std::size_t shown = 0; shown < lines.size(); ++shown) {
    if (text.size() + lines[shown].size() > most_characters) {
      return text + fmt::format("  and {} more; see --json\n", lines.size() - shown);
    }
    text += lines[shown] + '\n';
  }
  return text;
}

std::string list_others(std::span<const tracer::Explanation* const> others) {
  std::vector<std::string> lines;
  for (const tracer::Explanation* each : others) {
    const tracer::Trace& trace = *each->trace;
    std::string top = trace.ending == tracer::Ending::finished ? "" : ": " + name_of(trace.ending);
    if (!each->findings.empty()) {
      top = fmt::format(": {} {:.0f}%", name_of(each->findings.front().cause),
                        100 * each->findings.front().gain_share);
    }
    lines.push_back(
        fmt::format("  {:>10.1f} us  {:.100}{}", each->microseconds, title_of(trace), top));
  }
  return others.empty() ? ""
                        : "\nAlso traced; choose with `tuner report --kernel REGEX`\n" +
                              first_lines(lines, 1200);
}

std::string list_problems(const tracer::TraceIndex& index) {
  std::vector<std::string> refusals;
  refusals.reserve(index.refused.size());
  for (const auto& [name, reason] : index.refused) {
    refusals.push_back(fmt::format("Not traced: {}: {}", clip(name, 120), clip(reason, 300)));
  }
  std::vector<std::string> notices;
  notices.reserve(index.notices.size());
  for (const std::string& notice : index.notices) notices.push_back("Note: " + clip(notice, 600));
  return first_lines(refusals, 1000) + first_lines(notices, 1000);
}

}  // namespace

std::string describe_origin(const tracer::TraceIndex& index) {
  if (index.gpu.empty()) return "Recorded on a GPU that only its folder names";
  return fmt::format("Recorded {:.40} on an {:.80}, driver {:.40}", index.started, index.gpu,
                     index.driver);
}

void keep_matching(tracer::TracedProgram& program, const std::string& pattern) {
  if (pattern.empty()) return;
  const tracer::KernelPattern wanted(pattern);
  std::vector<tracer::Trace> traces;
  std::vector<std::string> files;
  for (std::size_t number = 0; number < program.traces.size(); ++number) {
    tracer::Trace& trace = program.traces[number];
    const std::string& file = program.index.files[number];
    if (!wanted.matches(trace.kernel) && !wanted.matches(trace.label) && !wanted.matches(file)) {
      continue;
    }
    traces.push_back(std::move(trace));
    files.push_back(file);
  }
  if (traces.empty()) {
    throw InputError(
        fmt::format("no trace matches {}; there are: {}", clip(pattern, 100),
                    clip(fmt::format("{}", fmt::join(program.index.files, ", ")), 600)));
  }
  program.traces = std::move(traces);
  program.index.files = std::move(files);
}

ProgramReport::ProgramReport(const tracer::TracedProgram& program, tracer::Filter filter)
    : program_(program), filter_(std::move(filter)) {
  for (const tracer::Trace& trace : program.traces) explanations_.push_back(explain(trace));
  if (!explanations_.empty()) check_filter(*by_importance().front()->trace, filter_);
}

std::vector<const tracer::Explanation*> ProgramReport::by_importance() const {
  std::vector<const tracer::Explanation*> all;
  all.reserve(explanations_.size());
  for (const tracer::Explanation& each : explanations_) all.push_back(&each);
  std::ranges::stable_sort(all, std::greater(), [](const tracer::Explanation* each) {
    return std::pair(each->trace->ending != tracer::Ending::finished, each->microseconds);
  });
  return all;
}

std::string ProgramReport::text() const {
  const tracer::TraceIndex& index = program_.index;
  const std::vector<const tracer::Explanation*> all = by_importance();
  const std::string head =
      fmt::format("{}\n{}.\n\n", clip(index.command, 300), describe_origin(index));
  std::string foot = all.empty() ? "" : list_others(std::span(all).subspan(1));
  foot += list_problems(index) +
          fmt::format("The program {:.100}.\n", index.program_ending.value_or("had not ended"));
  if (all.empty()) return head + foot;
  if (filter_.picks_anything()) return head + describe_detail(*all.front(), filter_) + foot;
  return head +
         describe(*all.front(), tracer::default_report_characters - head.size() - foot.size()) +
         foot;
}

Json ProgramReport::document() const {
  Json document = program_.index;
  document.erase("files");
  document["warnings"] = program_.warnings;
  document["traces"] = Json::array();
  for (std::size_t number = 0; number < explanations_.size(); ++number) {
    document["traces"].push_back(explanation_document(explanations_[number], filter_));
    document["traces"].back()["file"] = program_.index.files[number];
  }
  return document;
}

}  // namespace tuner::cli
