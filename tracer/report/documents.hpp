// What the reports say, as JSON. docs/reference/reports.md lists the keys.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tracer/diagnose/difference.hpp"
#include "tracer/report/filter.hpp"

namespace tuner::tracer {

/// Returns the trace's summary and explanation. A filter drops phases, or adds a `selection`.
nlohmann::json explanation_document(const Explanation& explanation, const Filter& filter = {});

nlohmann::json difference_document(const Difference& difference);

}  // namespace tuner::tracer
