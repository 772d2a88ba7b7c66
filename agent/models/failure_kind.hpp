#pragma once

#include "agent/models/http.hpp"
#include "agent/models/model.hpp"

namespace tuner::agent {

/// Whether asking again can help. `complaint` is the body, or the error event inside a 200.
Failure::Kind failure_kind(const HttpResponse& response, const std::string& complaint);

}  // namespace tuner::agent
