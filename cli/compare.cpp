// `compare`, and `resume` on a study's folder.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/commands.hpp"
#include "harness/study/study.hpp"
#include "harness/study/study_document.hpp"
#include "harness/study/study_text.hpp"
#include "platform/json.hpp"
#include "platform/storage/outputs.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

constexpr const char* report_name = "report.txt";

/// A study owns the whole folder of each of its runs.
void require_room(const Path& folder, const StudyFile& design) {
  std::vector<std::string> names{"study.json", report_name};
  for (const Arm& arm : design.arms) {
    for (int repeat = 1; repeat <= design.repeats; ++repeat) names.push_back(run_name(arm, repeat));
  }
  require_free(folder, names);
}

/// Runs that wait on the same spool have the same reason, which is printed only once.
void say_what_is_awaited(const StudyResults& results, const Path& folder) {
  std::set<std::string> reasons;
  for (const RunResult* run : results.runs()) {
    const RunStatus& status = run->status;
    if (!status.has_ended() && reasons.insert(status.reason).second) {
      Console::warn(status.reason);
    }
  }
  Console::warn(fmt::format("then go on with `tuner resume {}`", folder.string()));
}

ExitCode advance(const Path& folder, const StudyFile& design, const CampaignOptions& campaign,
                 const std::string& command, const Console& console) {
  if (!holds_study(folder) && !Store::is_in(folder)) require_room(folder, design);
  Study study(folder, design, campaign, command,
              [&](const std::string& text) { console.say(text); });
  try {
    study.advance();
  } catch (const InputError&) {
    throw;
  } catch (const Unavailable&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("{0}. All finished iterations are kept in {1}; go on with `tuner resume {1}`",
                    error.what(), folder.string()));
  }

  const StudyResults results = load_results(folder);
  const std::string report = study_text(results);
  if (const Path file = OutputFolder(folder).write_report(report_name, report);
      file.filename() != report_name) {
    console.say(fmt::format("{} is not as tuner wrote it, so it stays. The new one is {}\n",
                            (folder / report_name).string(), file.string()));
  }
  Json document = study_document(results);
  document["folder"] = folder.string();
  console.result('\n' + (results.has_ended() ? report : study_status(results)), document);
  if (!results.has_ended()) {
    say_what_is_awaited(results, folder);
    return ExitCode::waiting;
  }
  const auto has_a_seed = [](const RunResult* run) {
    return !run->steps.empty() && run->steps.front().score;
  };
  return std::ranges::any_of(results.runs(), has_a_seed) ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace

ExitCode compare(const CompareOptions& options, const Console& console) {
  const StudyFile design = load_study(options.study, options.agent);
  return advance(options.out.value_or("runs/" + design.name), design, options.campaign,
                 options.command_line, console);
}

ExitCode resume_study(const std::string& folder, const CampaignOptions& campaign,
                      const Console& console) {
  if (Json(campaign.budget) != Json(Budget())) {
    throw InputError("a study's budget was frozen when it began; leave out the budget's flags");
  }
  const StudyManifest manifest = read_manifest(folder);
  if (campaign.prices && campaign.prices != manifest.design.agent.model.prices) {
    throw InputError("a study's prices were frozen when it began; leave out --prices");
  }
  return advance(folder, manifest.design, campaign, manifest.command, console);
}

}  // namespace tuner::cli
