// Anthropic's Messages API.
#include <map>
#include <span>

#include "agent/models/dialect.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

struct Block {
  Json json;
  std::string arguments;
};

void add_delta(Block& block, const Json& delta) {
  if (delta.at("type") == "input_json_delta") {
    block.arguments += delta.at("partial_json").get<std::string>();
  }
  for (const std::string key : {"text", "thinking", "signature"}) {
    if (delta["type"] != key + "_delta") continue;
    if (!block.json[key].is_string()) block.json[key] = "";
    block.json[key].get_ref<std::string&>() += delta.at(key).get<std::string>();
  }
}

/// The counts in later events are running totals, and unchanged counts are omitted.
void add_usage(Usage& usage, const Json& stated) {
  for (const auto& [count, name] : {std::pair{&usage.input_tokens, "/input_tokens"},
                                    {&usage.cache_read_tokens, "/cache_read_input_tokens"},
                                    {&usage.cache_write_tokens, "/cache_creation_input_tokens"},
                                    {&usage.output_tokens, "/output_tokens"}}) {
    *count = std::max(*count, token_count(stated, name));
  }
}

/// Thinking blocks must go back unchanged. The server rejects empty text blocks and messages.
Reply reply_from_blocks(std::map<int, Block> blocks) {
  constexpr int deepest_input = 16;
  Reply reply;
  Json content = Json::array();
  for (auto& [index, block] : blocks) {
    if (block.json.at("type") == "text" && trim(block.json.at("text").get<std::string>()).empty()) {
      continue;
    }
    if (block.json["type"] == "tool_use") {
      if (block.arguments.empty()) block.arguments = dump(block.json.at("input"));
      reply.calls.push_back({block.json.at("id"), block.json.at("name"), block.arguments});
      const Json input =
          Json::accept(block.arguments) ? parse_json(block.arguments, deepest_input) : Json();
      block.json["input"] = input.is_object() ? input : Json::object();
    }
    reply.text += text_at(block.json, "/text");
    if (text_at(block.json, "/type").ends_with("thinking")) reply.has_reasoning = true;
    content.push_back(block.json);
  }
  if (content.empty() || content.back()["type"] == "thinking") {
    content.push_back({{"type", "text"}, {"text", "(no reply)"}});
  }
  reply.message = {"assistant", dump({{"role", "assistant"}, {"content", content}})};
  return reply;
}

class AnthropicMessages : public Dialect {
 public:
  std::string path() const override { return "/messages"; }

  std::vector<std::string> headers(const std::string& key) const override {
    std::vector<std::string> lines{"anthropic-version: 2023-06-01"};
    if (!key.empty()) lines.push_back("x-api-key: " + key);
    return lines;
  }

  Message tool_message(const ToolCall& call, const ToolResult& result) const override {
    const Json block{{"type", "tool_result"},
                     {"tool_use_id", call.id},
                     {"content", result.text},
                     {"is_error", result.failed}};
    return {"tool", dump({{"role", "user"}, {"content", Json::array({block})}})};
  }

  Json body(const ModelSettings& settings, const Request& request) const override {
    // The cache breakpoint on the system prompt keeps it and the tools cached across conversations.
    // The top-level breakpoint follows the last message.
    const Json cached{{"type", "ephemeral"}};
    const Json system{{"type", "text"},
                      {"text", parse_json(request.messages.front().json).at("content")},
                      {"cache_control", cached}};
    Json body{{"model", settings.model},
              {"stream", true},
              {"max_tokens", settings.max_tokens},
              {"system", Json::array({system})},
              {"cache_control", cached}};
    if (!settings.effort.empty()) {
      body.update(
          {{"thinking", {{"type", "adaptive"}}}, {"output_config", {{"effort", settings.effort}}}});
    }
    for (const ToolDescription& tool : request.tools) {
      body["tools"].push_back({{"name", tool.name},
                               {"description", tool.purpose},
                               {"input_schema", parse_json(tool.parameters_schema)}});
    }
    // All tool results for one reply must be in a single message.
    Json& turns = body["messages"];
    for (const Message& message : std::span(request.messages).subspan(1)) {
      Json turn = parse_json(message.json);
      Json& content = turn.at("content");
      if (content.is_string()) content = Json::array({{{"type", "text"}, {"text", content}}});
      if (!turns.empty() && turns.back()["role"] == turn["role"]) {
        for (Json& block : content) turns.back()["content"].push_back(std::move(block));
      } else {
        turns.push_back(std::move(turn));
      }
    }
    return body;
  }

  std::int64_t output_bytes(const Json& event) const override {
    return std::ssize(text_at(event, "/delta/text") + text_at(event, "/delta/thinking") +
                      text_at(event, "/delta/partial_json") + text_at(event, "/delta/signature"));
  }

  std::optional<Reply> assemble(const std::vector<Json>& events,
                                const Request& /*request*/) const override {
    std::map<int, Block> blocks;
    Usage usage;
    Json stop_reason;
    for (const Json& event : events) {
      const Json type = field(event, "/type");
      if (type == "message_start") add_usage(usage, field(event, "/message/usage"));
      if (type == "content_block_start") blocks[event.at("index")].json = event.at("content_block");
      if (type == "content_block_delta") add_delta(blocks[event.at("index")], event.at("delta"));
      if (type == "message_delta") {
        add_usage(usage, field(event, "/usage"));
        stop_reason = field(event, "/delta/stop_reason");
      }
      if (type != "message_stop") continue;
      Reply reply = reply_from_blocks(std::move(blocks));
      if (stop_reason == "max_tokens" || stop_reason == "model_context_window_exceeded") {
        reply.stop = Reply::Stop::token_limit;
      }
      if (stop_reason == "refusal") reply.stop = Reply::Stop::refusal;
      reply.usage = usage;
      return reply;
    }
    return std::nullopt;
  }
};

}  // namespace

const Dialect& anthropic_messages() {
  static const AnthropicMessages dialect;
  return dialect;
}

}  // namespace tuner::agent
