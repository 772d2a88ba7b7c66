// How long a conversation is, and whether a server has read all of it.
#pragma once

#include <cstdint>
#include <optional>

#include "agent/models/model.hpp"

namespace tuner::agent {

/// What a server has counted of a conversation, and what was added since.
struct PromptSize {
  std::int64_t counted_tokens = 0;
  std::int64_t new_bytes = 0;

  /// No token is shorter than a byte.
  std::int64_t most_tokens() const { return counted_tokens + new_bytes; }
  /// Code and tables of numbers run at about three bytes a token.
  std::int64_t likely_tokens() const { return counted_tokens + (new_bytes + 2) / 3; }
};

/// Ollama drops what does not fit its context, and only its count of the prompt's tokens shows
/// that. Returns about how many there are, if `counted_tokens` is too few. `earlier_tokens` is the
/// count of the request before, or 0 if the two cannot be compared.
std::optional<std::int64_t> find_cut_prompt(const Request& request, std::int64_t counted_tokens,
                                            std::int64_t earlier_tokens);

}  // namespace tuner::agent
