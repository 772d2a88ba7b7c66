// Finds the task that a stored campaign began with.
#pragma once

#include "harness/store/record.hpp"
#include "harness/task/task_file.hpp"

namespace tuner::harness {

/// A shipped task is taken as the campaign's release shipped it. Files that have come into a
/// project's folder since are left out of it. Throws InputError, with the names of the files that
/// have changed.
TaskFile load_stored_task(const std::string& name, const Header& header);

}  // namespace tuner::harness
