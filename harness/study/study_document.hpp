// A study's JSON. Scripts rely on these keys: add to them, and never rename one.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/study/results.hpp"

namespace tuner::harness {

nlohmann::json study_document(const StudyResults& results);

/// Returns the data that page/study.js draws.
nlohmann::json study_page_document(const StudyResults& results);

}  // namespace tuner::harness
