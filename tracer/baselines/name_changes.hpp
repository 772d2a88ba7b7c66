#pragma once

#include <cstddef>
#include <vector>

#include "tracer/baselines/statements.hpp"
#include "tracer/model/source_map.hpp"

namespace tuner::tracer::nvidia::ptx {

/// Returns the statements at which the phase name from `tuner phase:` comments changes. For
/// `given`, see `find_sources`.
std::vector<std::size_t> find_name_changes(const KernelText& kernel, const SourceFiles& given);

}  // namespace tuner::tracer::nvidia::ptx
