// Finds the task that a stored campaign began with.
#pragma once

#include "harness/store/record.hpp"
#include "harness/task/task_file.hpp"

namespace tuner::harness {

/// Loads a shipped task in the version that the campaign's release shipped. Ignores files that were
/// added to a project's folder later. Throws InputError with the names of the files that changed.
TaskFile load_stored_task(const std::string& name, const Header& header);

}  // namespace tuner::harness
