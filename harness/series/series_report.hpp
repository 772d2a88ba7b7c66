// The report of a study of several tasks, of paired single steps, or of a pilot.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/series/series.hpp"
#include "harness/study/cost_ratios.hpp"
#include "harness/study/study_text.hpp"

namespace tuner::harness {

/// One pair of arms in the page's plot.
struct PlottedInterval {
  std::string label;
  MeanEstimate interval;
};

struct SeriesReport {
  std::string origin;
  std::vector<StudySection> sections;  ///< The verdict comes first.
  nlohmann::json document;             ///< Scripts rely on its keys.
  std::vector<PlottedInterval> plotted{};

  std::string text() const;
  nlohmann::json page_document() const;
};

SeriesReport report_series(const SeriesResults& results);

}  // namespace tuner::harness
