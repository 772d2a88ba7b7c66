#pragma once

#include "harness/series/series_report.hpp"

namespace tuner::harness {

/// Adds the sections and figures of a study of single steps. Returns a sentence for each two arms
/// that it tells apart.
std::vector<std::string> report_single_steps(const SeriesResults& results, SeriesReport& report);

}  // namespace tuner::harness
