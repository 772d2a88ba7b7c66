#pragma once

#include "harness/landlock/file_rules.hpp"

namespace tuner::landlock {

/// Decides the calls that the filter passes to `listener`, until that fails. The confined
/// processes must be the others in this process's group.
void supervise(int listener, const FileRules& rules);

}  // namespace tuner::landlock
