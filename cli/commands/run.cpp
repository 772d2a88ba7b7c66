// `run` and `resume`.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/campaign_output.hpp"
#include "cli/output/progress.hpp"
#include "harness/optimize/optimization.hpp"
#include "harness/report/outcome.hpp"
#include "harness/report/summary.hpp"
#include "harness/series/series.hpp"
#include "harness/study/manifest.hpp"
#include "platform/json.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

/// A folder beside a task of the same name is meant only if the name ends with a slash.
bool names_suite(const std::string& name) {
  std::error_code unreadable;
  return is_directory(Path(name), unreadable) && !is_there(Path(name) / task_file_name) &&
         !is_there(name + ".yaml") && !is_there(installation::shared("configs") / (name + ".yaml"));
}

ExitCode run_session(CampaignSession& session, const Console& console) {
  const Header& header = session.header();
  const Path& folder = session.folder();
  console.say(recording_notice(header));
  if (header.recording && session.setup().agent.kind == AgentSettings::Kind::model) {
    Console::warn(
        "the model's requests are real, but no kernel that it writes gets a time in a replay. "
        "Reach a GPU with --executor");
  }
  console.say(fmt::format("{} on {}: {}, {} iterations\n", header.task, describe(header.gpu),
                          header.agent, session.setup().budget.iterations.value_or(0)));
  const std::string kept = fmt::format(
      "All finished iterations are kept in {0}; go on with `tuner resume {0}`", folder.string());
  agent::Stop stop;
  try {
    stop = session.run();
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}. {}", error.what(), kept));
  }

  const CampaignRecord record = session.store().load();
  const bool has_winner = find_outcome(record).has_value();
  const bool is_waiting = stop.kind == agent::Stop::Kind::waiting;
  Json more{{"folder", folder.string()}, {"waiting", is_waiting}};
  std::string text =
      closing_table(record) + fmt::format("Report: {}\n", session.report_file().string());
  if (has_winner) {
    more["best"]["path"] = session.winner_file().string();
    text += fmt::format("Winner: {}\n", session.winner_file().string());
  }
  print_campaign(console, is_waiting ? "" : text, record, session.store(), more);
  if (!stop.is_final()) Console::warn(fmt::format("{}. {}", stop.reason, kept));
  console.say(recording_notice(header));
  if (!stop.is_final()) return ExitCode::waiting;
  return has_winner ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace

ExitCode run(const RunOptions& options, const Console& console) {
  if (options.out && (holds_study(*options.out) || holds_series(*options.out))) {
    throw InputError(*options.out + ": holds a study; choose another folder with --out");
  }
  if (names_suite(options.campaign.task.value_or(""))) return run_suite(options, console);
  CampaignSession session(
      {options.campaign, choose_agent(options.agent),
       choose_tracer(options.tracer, options.profiler), options.out, options.command_line},
      print_progress(console));
  return run_session(session, console);
}

ExitCode resume(const std::string& folder, const CampaignOptions& campaign,
                const Console& console) {
  if (holds_optimization(folder)) return resume_optimization(folder, campaign, console);
  if (holds_suite(folder)) return resume_suite(folder, campaign, console);
  if (holds_study(folder) || holds_series(folder)) return resume_study(folder, campaign, console);
  CampaignSession session(folder, campaign, print_progress(console));
  return run_session(session, console);
}

}  // namespace tuner::cli
