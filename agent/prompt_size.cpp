#include "agent/prompt_size.hpp"

namespace tuner::agent {
namespace {

/// Ollama can cut a prompt to half of a 2,048-token context. A smaller count does not indicate
/// truncation: such a server omits cached tokens, or does not count at all.
constexpr std::int64_t smallest_cut_tokens = 1024;
/// English averages 4 or 5 bytes per token, and code fewer.
constexpr std::int64_t most_bytes_in_a_token = 6;

/// A run of one character counts once, since one token can hold all of it.
std::int64_t dense_bytes(const std::string& text) {
  std::int64_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (at == 0 || text[at] != text[at - 1]) ++count;
  }
  return count;
}

}  // namespace

std::optional<std::int64_t> find_cut_prompt(const Request& request, std::int64_t counted_tokens,
                                            std::int64_t earlier_tokens) {
  if (counted_tokens < smallest_cut_tokens) return std::nullopt;
  PromptSize whole;
  std::int64_t certain_bytes = 0;
  const auto add = [&](const std::string& text, bool is_certain) {
    whole.new_bytes += std::ssize(text);
    if (is_certain) certain_bytes += dense_bytes(text);
  };
  for (const ToolDescription& tool : request.tools) {
    add(tool.purpose + tool.parameters_schema, true);
  }
  // A server may legitimately drop the reasoning from assistant turns.
  for (const Message& message : request.messages) add(message.json, message.role != "assistant");
  const bool is_too_few = counted_tokens < certain_bytes / most_bytes_in_a_token;
  const bool has_not_grown =
      counted_tokens <= earlier_tokens && counted_tokens < whole.likely_tokens();
  return is_too_few || has_not_grown ? std::optional(whole.likely_tokens()) : std::nullopt;
}

}  // namespace tuner::agent
