// The one page that is read after a night's campaign.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/store/store.hpp"

namespace tuner::harness {

constexpr int iterations_in_status = 5;

std::string campaign_report_text(const CampaignRecord& record, const Store& store);

/// The same sections, and each iteration's score, for the HTML page.
nlohmann::json campaign_report_document(const CampaignRecord& record, const Path& folder);

/// How many requests to the model failed, and why the last ones did. Empty if none did.
std::string describe_failures(const Spending& spending);

/// Whether it runs, what it is doing, its last iterations and what it has spent.
std::string status_text(const CampaignRecord& record, const Store& store);

}  // namespace tuner::harness
