#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "agent/model.hpp"

namespace tuner::agent {

struct ChatSettings {
  std::string model;
  std::string endpoint;  ///< Up to `/v1`, or the whole address of `/chat/completions`.
  std::string api_key;   ///< Empty for a server that needs none.
  std::optional<int> max_tokens;
  std::chrono::seconds timeout{600};
  int attempts = 6;
  std::chrono::milliseconds first_pause{500};  ///< Doubles with each failed attempt.
};

/// OpenAI's Chat Completions, as vLLM, llama.cpp, Ollama and OpenRouter serve it. Throws InputError
/// if the endpoint or the key cannot be used.
std::unique_ptr<Model> make_chat_completions(ChatSettings settings);

}  // namespace tuner::agent
