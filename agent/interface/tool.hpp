#pragma once

#include <stdexcept>
#include <string>

namespace tuner::agent {

struct ToolDescription {
  std::string name;
  std::string purpose;
  std::string parameters_schema;  ///< JSON Schema.
};

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  ///< The model's raw text, which may not be valid JSON.
};

/// A model called a tool wrongly. The message goes back to the model, and the campaign goes on.
class ToolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ToolResult {
  std::string text;
  bool failed = false;
};

}  // namespace tuner::agent
