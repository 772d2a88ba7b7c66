#include "cli/output/campaign_output.hpp"

#include <iostream>

#include "harness/report/campaign_report.hpp"
#include "harness/report/documents.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::cli {

Json failures_document(const harness::Spending& spending) {
  Json document{{"failed_requests", spending.failed_requests}, {"failures", Json::array()}};
  for (const harness::FailedRequest& failure : spending.last_failures) {
    document["failures"].push_back(
        {{"time", utc_minute(failure.time)}, {"reason", failure.reason}});
  }
  return document;
}

void print_campaign(const Console& console, const std::string& text,
                    const harness::CampaignRecord& record, const harness::Store& store,
                    const Json& more) {
  if (!console.json) {
    console.result(text, {});
    return;
  }
  Json document = campaign_document(record);
  document.update(failures_document(record.spending));
  document.update(more, true);
  const std::string head = dump(document, 2);
  std::cout << head.substr(0, head.rfind('\n')) << ",\n  \"iterations\": [";
  for (const agent::Trial& trial : record.history) {
    if (trial.number == 0) continue;
    std::cout << (trial.number == 1 ? "\n    " : ",\n    ")
              << dump(iteration_document(store.iteration(trial.number), record.history));
  }
  std::cout << "\n  ]\n}\n" << std::flush;
}

Json brief_document(const harness::CampaignRecord& record, const harness::Store& store) {
  const auto without_traces = [&](int number) {
    Json iteration = iteration_document(store.iteration(number, harness::Store::Traces::without),
                                        record.history);
    iteration.erase("traces");
    iteration.erase("profiles");
    return iteration;
  };
  Json document = campaign_document(record);
  document.update(failures_document(record.spending));
  const int count = static_cast<int>(record.history.size());
  if (count > 0) document["seed"] = without_traces(0);
  document["last_iterations"] = Json::array();
  for (int number = std::max(count - harness::iterations_in_status, 1); number < count; ++number) {
    document["last_iterations"].push_back(without_traces(number));
  }
  return document;
}

}  // namespace tuner::cli
