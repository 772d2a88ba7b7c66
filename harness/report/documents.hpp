// The JSON that commands print. Scripts rely on these keys: add to them, and never rename one.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/store/record.hpp"

namespace tuner::harness {

nlohmann::json task_document(const TaskFile& task);

/// The verdict, with times and traces where there are any.
nlohmann::json answer_document(const Answer& answer);

nlohmann::json iteration_document(const Iteration& iteration, const agent::History& history);

/// All but `iterations`.
nlohmann::json campaign_document(const CampaignRecord& record);

}  // namespace tuner::harness
