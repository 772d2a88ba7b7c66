#pragma once

#include "platform/files.hpp"

namespace tuner::harness {

/// Keeps a build from being pruned for another 30 days.
void note_use(const Path& entry);

/// At most once a day, removes the builds that were not used for 30 days, and the work folders that
/// killed processes have left. What cannot be removed stays.
void prune_cache(const Path& cache);

}  // namespace tuner::harness
