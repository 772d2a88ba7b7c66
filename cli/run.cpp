// `run` and `resume`.
#include <fmt/core.h>

#include "cli/campaign_output.hpp"
#include "cli/commands.hpp"
#include "cli/onlooker.hpp"
#include "harness/campaign/outcome.hpp"
#include "harness/campaign/summary.hpp"
#include "harness/study/charter.hpp"
#include "platform/json.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

ExitCode sit(Sitting& sitting, const Console& console) {
  const Header& header = sitting.header();
  const Path& folder = sitting.folder();
  console.say(recording_notice(header));
  if (header.recording && sitting.setup().agent.kind == AgentSettings::Kind::model) {
    Console::warn(
        "the model's requests are real, but no kernel that it writes gets a time in a replay. "
        "Reach a GPU with --executor");
  }
  console.say(fmt::format("{} on {}: {}, {} iterations\n", header.task, describe(header.gpu),
                          header.agent, sitting.setup().budget.iterations.value_or(0)));
  const std::string kept = fmt::format(
      "All finished iterations are kept in {0}; go on with `tuner resume {0}`", folder.string());
  Ending ending;
  try {
    ending = sitting.run();
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}. {}", error.what(), kept));
  }

  const CampaignRecord record = sitting.store().load();
  const bool has_winner = find_outcome(record).has_value();
  const bool is_waiting = ending.kind == Ending::Kind::waiting;
  Json more{{"folder", folder.string()}, {"waiting", is_waiting}};
  std::string text =
      closing_table(record) + fmt::format("Report: {}\n", sitting.report_file().string());
  if (has_winner) {
    more["best"]["path"] = sitting.winner_file().string();
    text += fmt::format("Winner: {}\n", sitting.winner_file().string());
  }
  print_campaign(console, is_waiting ? "" : text, record, sitting.store(), more);
  if (!ending.is_final()) Console::warn(fmt::format("{}. {}", ending.reason, kept));
  console.say(recording_notice(header));
  if (!ending.is_final()) return ExitCode::waiting;
  return has_winner ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace

ExitCode run(const RunOptions& options, const Console& console) {
  if (options.out && holds_study(*options.out)) {
    throw InputError(*options.out + ": holds a study; choose another folder with --out");
  }
  Sitting sitting(
      {options.terms, choose_agent(options.agent), choose_tracer(options.tracer, options.profiler),
       options.out, options.command_line},
      onlooker_for(console));
  return sit(sitting, console);
}

ExitCode resume(const std::string& folder, const Terms& terms, const Console& console) {
  if (holds_study(folder)) return resume_study(folder, terms, console);
  Sitting sitting(folder, terms, onlooker_for(console));
  return sit(sitting, console);
}

}  // namespace tuner::cli
