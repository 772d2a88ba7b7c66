// Estimates a conversation's length, and detects a server that truncated it.
#pragma once

#include <cstdint>
#include <optional>

#include "agent/models/model.hpp"

namespace tuner::agent {

/// The tokens that the server last counted in a conversation, and the bytes added since.
struct PromptSize {
  std::int64_t counted_tokens = 0;
  std::int64_t new_bytes = 0;

  /// No token is shorter than a byte.
  std::int64_t most_tokens() const { return counted_tokens + new_bytes; }
  /// Code and tables of numbers run at about three bytes a token.
  std::int64_t likely_tokens() const { return counted_tokens + (new_bytes + 2) / 3; }
};

/// Ollama silently drops what does not fit its context, and only its prompt token count reveals
/// that. Returns an estimate of the true count if `counted_tokens` is too low. `earlier_tokens` is
/// the previous request's count, or 0 if the two cannot be compared.
std::optional<std::int64_t> find_cut_prompt(const Request& request, std::int64_t counted_tokens,
                                            std::int64_t earlier_tokens);

}  // namespace tuner::agent
