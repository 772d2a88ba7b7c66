#pragma once

#include "platform/installation.hpp"

namespace tuner::tracer {

/// Where measured peaks are kept. A confined process that cannot write here measures them each
/// time.
inline Path peaks_cache_folder() { return installation::cache() / "peaks"; }

}  // namespace tuner::tracer
