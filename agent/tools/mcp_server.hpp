// The Model Context Protocol over two streams, in both its styles: with `initialize`, and without.
#pragma once

#include <chrono>
#include <functional>
#include <istream>
#include <ostream>
#include <vector>

#include "agent/interface/tool.hpp"

namespace tuner::agent {

struct McpOffer {
  std::string version;
  std::string instructions;
  std::vector<ToolDescription> tools;
  /// Called for one at a time, on a thread of its own.
  std::function<ToolResult(const ToolCall&)> use;
  /// A call that takes longer is answered without its result, and goes on. The server's own tool
  /// `wait` fetches the result. Progress would not do: many clients time a call out despite it.
  std::chrono::duration<double> longest_wait;
};

/// Until the input ends and all that it asked for is answered, or until the output fails.
void serve_mcp(const McpOffer& offer, std::istream& in, std::ostream& out);

}  // namespace tuner::agent
