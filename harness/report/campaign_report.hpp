// The campaign report, which summarizes a whole campaign as text or for the HTML page.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/store/store.hpp"

namespace tuner::harness {

constexpr int iterations_in_status = 5;

std::string campaign_report_text(const CampaignRecord& record, const Store& store);

/// Returns the text report's main sections and each iteration's score, for the HTML page.
nlohmann::json campaign_report_document(const CampaignRecord& record, const Path& folder);

/// Says how many requests to the model failed, and why the last ones did. Empty if none failed.
std::string describe_failures(const Spending& spending);

/// Describes the campaign's state, current work, last iterations and spending.
std::string status_text(const CampaignRecord& record, const Store& store);

}  // namespace tuner::harness
