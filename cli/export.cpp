#include <fmt/core.h>

#include "cli/campaign_output.hpp"
#include "cli/commands.hpp"
#include "harness/campaign/outcome.hpp"
#include "harness/scaffold/handover.hpp"
#include "platform/json.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

TaskFile find_task(const CampaignRecord& record, const std::optional<std::string>& given) {
  const std::string stored = record.setup ? record.setup->task_file : record.header.task + ".yaml";
  TaskFile task = load_task(given ? *given : find_stored_task(stored));
  if (task.fingerprint() != record.header.task_fingerprint) {
    throw InputError(
        fmt::format("the task {} has changed since the campaign, so its figures do not hold for "
                    "it. Put it back, "
                    "or name the old one with --task",
                    task.name));
  }
  return task;
}

}  // namespace

ExitCode export_winner(const ExportOptions& options, const Console& console) {
  const Store store = Store::open(options.folder);
  const CampaignRecord record = store.load();
  const auto outcome = find_outcome(record);
  if (!outcome) return console.fail(ExitCode::answer_is_no, "this campaign has no correct kernel");
  const Path folder = options.out.value_or(Path(options.folder) / "export");
  const FileSet files = hand_over(find_task(record, options.task), record);
  write_new_files(folder, files);

  Json more{{"folder", folder.string()}};
  for (const auto& [name, contents] : files) more["files"].push_back(name);
  const bool is_proven = outcome->confirmed || outcome->best->number == 0;
  print_campaign(
      console,
      fmt::format("Iteration {}{} is in {}; begin with its README.md\n", outcome->best->number,
                  is_proven ? "" : ", which no second measurement confirms,", folder.string()),
      record, store, more);
  return ExitCode::done;
}

}  // namespace tuner::cli
