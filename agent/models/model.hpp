// A language model with tools, whatever way leads to it.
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

/// In dollars for a million tokens.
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
  std::string max_tokens_field = "max_tokens";  ///< For `chat`, whose servers disagree.
  std::int64_t context_tokens = 128'000;
  std::string effort;
  std::string extra_body = "{}";  ///< JSON.
  std::optional<Prices> prices;
  double timeout_seconds = 600;  ///< Of silence.
  int attempts = 6;
  double first_pause_seconds = 0.5;  ///< Doubles with each failed attempt.
  double longest_pause_seconds = 120;
};

struct Request {
  std::string name;  ///< The same whenever this request is made again, and no other's.
  const std::vector<ToolDescription>& tools;
  const std::vector<Message>& messages;  ///< The first is the system's.
};

struct Reply {
  enum class Stop : std::uint8_t {
    finished,
    token_limit,  ///< A call may be incomplete.
    refusal,
    content_filter,
  };

  Message message;
  std::vector<ToolCall> calls;
  std::string text;  ///< Without its reasoning. For a refusal, the reason, if it gives one.
  bool has_reasoning = false;
  Stop stop = Stop::finished;
  std::optional<Usage> usage;
};

struct Failure {
  enum class Kind : std::uint8_t {
    passing,
    lasting,
    unknown_host,  ///< It passes only if the name has been found before.
    overflow,      ///< The conversation is too long.
    unanswered,    ///< So far. The request stands.
  };

  Kind kind = Kind::passing;
  std::string reason;
  std::int64_t output_bytes = 0;  ///< What the model had written by then.
  bool broke_off = false;  ///< The server did not end it, so the model may have written more.
  std::optional<std::chrono::milliseconds> retry_after{};
};

using Attempt = std::variant<Reply, Failure>;

/// It holds no conversation, and serves several threads.
class Model {
 public:
  virtual ~Model() = default;

  virtual Message tool_message(const ToolCall& call, const ToolResult& result) const = 0;
  virtual Attempt ask(const Request& request) const = 0;

  /// Whether someone may be working on an earlier copy of this request.
  virtual bool is_asked(const std::string& /*name*/) const { return false; }
};

Message system_message(const std::string& text);
Message user_message(const std::string& text);

/// A relay keeps its files in `folder`. Throws InputError if the endpoint or the key cannot be
/// used.
std::unique_ptr<Model> make_model(const ModelSettings& settings, const Path& folder);

}  // namespace tuner::agent
