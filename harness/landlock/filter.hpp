#pragma once

namespace tuner::landlock {

/// Puts this process and its descendants under a seccomp filter for what Landlock does not cover.
/// Returns the descriptor on which `supervise` receives the calls that the filter cannot decide.
int load_filter();

}  // namespace tuner::landlock
