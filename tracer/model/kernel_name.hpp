#pragma once

#include <string>

namespace tuner::tracer {

/// A name that is not mangled, or cannot be demangled, stays as it is.
std::string demangled(const std::string& kernel);

/// The demangled name without its return type, parameters and unnamed namespaces. If that is still
/// long, its namespaces go too, and then its template arguments from the innermost outward.
std::string short_name(const std::string& kernel);

}  // namespace tuner::tracer
