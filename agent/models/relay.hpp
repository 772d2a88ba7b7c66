#pragma once

#include "agent/models/model.hpp"

namespace tuner::agent {

/// A relay serves a model that HTTP cannot reach. Each request is a file, and so is its reply.
std::unique_ptr<Model> make_relay(const ModelSettings& settings, const Path& folder);

/// Returns the `.request.md` files whose reply is missing or unreadable.
std::vector<Path> open_requests(const Path& folder);

/// Removes the request and reply files, whose contents are also in the journal, and tells the model
/// why no more requests will come.
void close_relay(const Path& folder, const std::string& reason);

}  // namespace tuner::agent
