// Each dialect converts requests and replies to and from one API's JSON. None performs HTTP.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "agent/models/model.hpp"

namespace tuner::agent {

class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Returns the part of the URL's path that follows `/v1`.
  virtual std::string path() const = 0;
  virtual std::vector<std::string> headers(const std::string& key) const;

  virtual Message tool_message(const ToolCall& call, const ToolResult& result) const = 0;
  virtual nlohmann::json body(const ModelSettings& settings, const Request& request) const = 0;

  /// Returns how many bytes of the model's text, reasoning and tool calls this event carries.
  virtual std::int64_t output_bytes(const nlohmann::json& event) const = 0;

  /// Builds the reply from a stream's events, which must hold no error; `[DONE]` is passed as a
  /// JSON string. Returns nullopt if the stream is incomplete. Throws a JSON exception on a
  /// malformed event.
  virtual std::optional<Reply> assemble(const std::vector<nlohmann::json>& events,
                                        const Request& request) const = 0;
};

const Dialect& chat_completions();
const Dialect& anthropic_messages();
const Dialect& openai_responses();

/// Makes `{role, content}`. A dialect with another format must translate it in `body`.
Message plain_message(const std::string& role, const std::string& text);

/// Returns the value at a JSON pointer, or null. Servers omit fields or set them to null freely.
nlohmann::json field(const nlohmann::json& json, const char* pointer);

/// Returns the string at `pointer`, or an empty string if there is none.
std::string text_at(const nlohmann::json& json, const char* pointer);

/// Returns 0 unless the value at `pointer` is a plausible count.
std::int64_t token_count(const nlohmann::json& json, const char* pointer);

/// Converts OpenAI-style usage, in which the input count includes the cached tokens.
Usage split_usage(const nlohmann::json& usage, const std::string& input, const std::string& output);

}  // namespace tuner::agent
