// Serves the Model Context Protocol over two streams, with or without the `initialize` handshake.
#pragma once

#include <chrono>
#include <functional>
#include <istream>
#include <ostream>
#include <vector>

#include "agent/interface/tool.hpp"

namespace tuner::agent {

struct McpServerConfig {
  std::string version;
  std::string instructions;
  std::vector<ToolDescription> tools;
  /// Runs one tool call at a time, on a worker thread.
  std::function<ToolResult(const ToolCall&)> use;
  /// A call that takes longer gets a "still running" reply and continues; the server's own `wait`
  /// tool fetches its result. Progress notifications are not enough, since many clients time out
  /// despite them.
  std::chrono::duration<double> longest_wait;
};

/// Returns once the input has ended and every request is answered, or once the output fails.
void serve_mcp(const McpServerConfig& offer, std::istream& in, std::ostream& out);

}  // namespace tuner::agent
