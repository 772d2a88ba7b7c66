// `tuner export`: a campaign's winner, as a folder that needs nothing of tuner.
#pragma once

#include "harness/campaign/record.hpp"
#include "harness/scaffold/templates.hpp"

namespace tuner::harness {

/// The record must have an outcome. For a command task, the folder holds a patch.
FileSet hand_over(const TaskFile& task, const CampaignRecord& record);

}  // namespace tuner::harness
