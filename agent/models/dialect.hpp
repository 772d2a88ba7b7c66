// The wire formats. They turn values into JSON and back, and know nothing of HTTP.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "agent/models/model.hpp"

namespace tuner::agent {

class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Behind `/v1`.
  virtual std::string path() const = 0;
  virtual std::vector<std::string> headers(const std::string& key) const;

  virtual Message tool_message(const ToolCall& call, const ToolResult& result) const = 0;
  virtual nlohmann::json body(const ModelSettings& settings, const Request& request) const = 0;

  /// How much of the model's text, reasoning and calls this event brings.
  virtual std::int64_t output_bytes(const nlohmann::json& event) const = 0;

  /// From a stream's events, none of which is an error; `[DONE]` is a string. Nothing if the stream
  /// lacks its end. Throws a JSON exception if an event has the wrong shape.
  virtual std::optional<Reply> assemble(const std::vector<nlohmann::json>& events,
                                        const Request& request) const = 0;
};

const Dialect& chat_completions();
const Dialect& anthropic_messages();
const Dialect& openai_responses();

/// All three take this form.
Message plain_message(const std::string& role, const std::string& text);

/// What lies at a JSON pointer, or null. Servers leave out and null their fields at will.
nlohmann::json field(const nlohmann::json& json, const char* pointer);

/// Empty unless a string lies there.
std::string text_at(const nlohmann::json& json, const char* pointer);

/// 0 unless it is a plausible count.
std::int64_t token_count(const nlohmann::json& json, const char* pointer);

/// Where cached tokens are counted inside the input, as OpenAI does it.
Usage split_usage(const nlohmann::json& usage, const std::string& input, const std::string& output);

}  // namespace tuner::agent
