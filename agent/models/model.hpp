// The interface to a language model with tools, independent of provider and transport.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <variant>

#include "agent/interface/journal.hpp"
#include "agent/interface/tool.hpp"
#include "agent/models/endpoint.hpp"
#include "platform/files.hpp"

namespace tuner::agent {

/// Prices are in dollars per million tokens.
struct Prices {
  double input = 0;
  double cache_read = 0;
  double cache_write = 0;
  double output = 0;

  double dollars(const Usage& usage) const;
  bool operator==(const Prices&) const = default;
};

struct ModelSettings {
  Provider provider = Provider::chat;
  std::string model;
  Endpoint endpoint;
  std::optional<std::int64_t> max_tokens;
  std::string max_tokens_field = "max_tokens";  ///< `chat` servers differ in this field's name.
  std::int64_t context_tokens = 128'000;
  std::string effort;
  std::string extra_body = "{}";  ///< JSON.
  std::optional<Prices> prices;
  double timeout_seconds = 600;  ///< The longest wait without any data.
  int attempts = 6;
  double first_pause_seconds = 0.5;  ///< Doubles with each failed attempt.
  double longest_pause_seconds = 120;
};

struct Request {
  std::string name;  ///< Unique to this request, and unchanged when it is repeated.
  const std::vector<ToolDescription>& tools;
  const std::vector<Message>& messages;  ///< The first is the system prompt.
};

struct Reply {
  enum class Stop : std::uint8_t {
    finished,
    token_limit,  ///< A tool call may be incomplete.
    refusal,
    content_filter,
  };

  Message message;
  std::vector<ToolCall> calls;
  std::string text;  ///< Excludes reasoning. For a refusal, it holds the reason, if one was given.
  bool has_reasoning = false;
  Stop stop = Stop::finished;
  std::optional<Usage> usage;
};

struct Failure {
  enum class Kind : std::uint8_t {
    transient,
    permanent,
    unknown_host,  ///< Treated as transient only if the name has resolved before.
    overflow,      ///< The conversation is too long.
    unanswered,    ///< No reply has come yet, and the request stays open.
  };

  Kind kind = Kind::transient;
  std::string reason;
  std::int64_t output_bytes = 0;  ///< The model's output before the failure.
  bool broke_off = false;         ///< The stream was cut off, so the model may have written more.
  std::optional<std::chrono::milliseconds> retry_after{};
};

using Attempt = std::variant<Reply, Failure>;

/// A Model keeps no conversation state, and several threads may use it at once.
class Model {
 public:
  virtual ~Model() = default;

  virtual Message tool_message(const ToolCall& call, const ToolResult& result) const = 0;
  virtual Attempt ask(const Request& request) const = 0;

  /// Returns whether this request was already sent, so that someone may be working on its reply.
  virtual bool is_asked(const std::string& /*name*/) const { return false; }
};

Message system_message(const std::string& text);
Message user_message(const std::string& text);

/// A relay keeps its files in `folder`. Throws InputError if the endpoint or the key cannot be
/// used.
std::unique_ptr<Model> make_model(const ModelSettings& settings, const Path& folder);

}  // namespace tuner::agent
