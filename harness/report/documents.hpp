// The JSON that commands print. Scripts rely on these keys: add to them, and never rename one.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/store/record.hpp"

namespace tuner::harness {

nlohmann::json task_document(const TaskFile& task);

/// Returns the verdict, with any times and traces.
nlohmann::json answer_document(const Answer& answer);

nlohmann::json iteration_document(const Iteration& iteration, const agent::History& history);

/// Returns everything except the key `iterations`.
nlohmann::json campaign_document(const CampaignRecord& record);

}  // namespace tuner::harness
