// `tuner export` writes a campaign's winner as a folder that does not depend on tuner.
#pragma once

#include "harness/store/record.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/templates.hpp"

namespace tuner::harness {

/// The record must have an outcome. For a command task, the folder holds a patch.
FileSet export_files(const TaskFile& task, const CampaignRecord& record);

}  // namespace tuner::harness
