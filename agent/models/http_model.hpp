#pragma once

#include "agent/models/dialect.hpp"

namespace tuner::agent {

/// The model reads its API key from an environment variable, and redacts it from all it returns.
std::unique_ptr<Model> make_http_model(const ModelSettings& settings, const Dialect& dialect);

}  // namespace tuner::agent
