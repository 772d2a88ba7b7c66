#pragma once

#include "harness/landlock/file_rules.hpp"

namespace tuner::landlock {

/// Decides the calls that the filter passes to `listener`, until reading from it fails. Every other
/// process in this process's group is assumed to be confined.
void supervise(int listener, const FileRules& rules);

}  // namespace tuner::landlock
