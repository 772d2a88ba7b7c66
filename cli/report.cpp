#include "cli/commands.hpp"
#include "harness/campaign/documents.hpp"
#include "harness/campaign/store.hpp"
#include "harness/campaign/summary.hpp"
#include "platform/json.hpp"

namespace tuner::cli {

ExitCode report(const std::string& folder, const Console& console) {
  const harness::CampaignRecord record = harness::Store::open(folder).load();
  console.result(full_report(record), campaign_document(record));
  return ExitCode::done;
}

}  // namespace tuner::cli
