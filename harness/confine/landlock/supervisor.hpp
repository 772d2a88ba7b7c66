#pragma once

#include "harness/confine/landlock/file_rules.hpp"

namespace tuner::confine {

/// Decides the calls that the filter passes to `listener`, until that fails. The confined
/// processes must be the others in this process's group.
void supervise(int listener, const FileRules& rules);

}  // namespace tuner::confine
