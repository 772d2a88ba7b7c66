// A language model with tools, whatever its wire format.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tuner::agent {

struct ToolDescription {
  std::string name;
  std::string purpose;
  std::string parameters_schema;  ///< JSON Schema.
};

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  ///< Meant to be JSON, but as the model wrote it.
};

struct Reply {
  std::vector<ToolCall> calls;
  bool cut_off = false;  ///< By the token limit, so a call may be incomplete.
};

/// Hears every message that joins the conversation, in the provider's own JSON.
using MessageLog = std::function<void(const std::string& role, const std::string& json)>;

/// One conversation. It only ever grows, since providers tie reasoning to all that precedes it.
class Model {
 public:
  virtual ~Model() = default;

  virtual std::string name() const = 0;
  virtual void begin(const std::string& system, const std::vector<ToolDescription>& tools,
                     MessageLog log) = 0;
  virtual void add_user_text(const std::string& text) = 0;
  virtual void add_tool_result(const ToolCall& call, const std::string& text) = 0;

  /// Throws Unavailable once retrying is of no more use.
  virtual Reply next_reply() = 0;
};

}  // namespace tuner::agent
