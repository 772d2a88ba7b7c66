#pragma once

#include "agent/models/model.hpp"

namespace tuner::agent {

/// For a model that no HTTP route reaches. Each request is a file, and so is its reply.
std::unique_ptr<Model> make_relay(const ModelSettings& settings, const Path& folder);

/// The `.request.md` files that have no reply, or one that cannot be read.
std::vector<Path> open_requests(const Path& folder);

/// Removes the requests and replies, which the journal holds too, and tells the model why no more
/// will come.
void close_relay(const Path& folder, const std::string& reason);

}  // namespace tuner::agent
