#include "cli/campaign_output.hpp"
#include "cli/commands.hpp"
#include "harness/campaign/morning.hpp"
#include "harness/study/study_document.hpp"
#include "harness/study/study_text.hpp"
#include "platform/json.hpp"

namespace tuner::cli {

ExitCode status(const std::string& folder, const Console& console) {
  if (harness::holds_study(folder)) {
    const harness::StudyResults results = harness::load_results(folder);
    console.result(study_status(results), study_document(results));
    return ExitCode::done;
  }
  const harness::Store store = harness::Store::open(folder);
  const harness::CampaignRecord record = store.load();
  print_campaign(console, status_text(record, store), record, store, Json::object());
  return ExitCode::done;
}

}  // namespace tuner::cli
