#pragma once

#include <cstddef>
#include <vector>

#include "tracer/analysis/source_map.hpp"
#include "tracer/ptx/statements.hpp"

namespace tuner::tracer::ptx {

/// The statements at which the name that the source's comments give the code changes. For `given`,
/// see `find_sources`.
std::vector<std::size_t> find_name_changes(const KernelText& kernel, const SourceFiles& given);

}  // namespace tuner::tracer::ptx
