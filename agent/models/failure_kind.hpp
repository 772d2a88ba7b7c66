#pragma once

#include "agent/models/http.hpp"
#include "agent/models/model.hpp"

namespace tuner::agent {

/// Decides whether a retry can help. `complaint` is the body, or the error event in a 200 response.
Failure::Kind failure_kind(const HttpResponse& response, const std::string& complaint);

}  // namespace tuner::agent
