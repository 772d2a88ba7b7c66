#pragma once

#include "cli/output/console.hpp"
#include "harness/store/store.hpp"

namespace tuner::cli {

/// The keys `failed_requests` and `failures`.
nlohmann::json failures_document(const harness::Spending& spending);

/// Prints the text, or with --json the campaign's document plus the keys of `more`. Iterations are
/// read and printed one at a time.
void print_campaign(const Console& console, const std::string& text,
                    const harness::CampaignRecord& record, const harness::Store& store,
                    const nlohmann::json& more);

/// The campaign's JSON with `last_iterations` in place of `iterations`, and with no traces. Its
/// size does not grow with the campaign.
nlohmann::json brief_document(const harness::CampaignRecord& record, const harness::Store& store);

}  // namespace tuner::cli
