// OpenAI's Responses API, with nothing stored on the server.
#include <span>

#include "agent/models/dialect.hpp"
#include "platform/hash.hpp"
#include "platform/json.hpp"

namespace tuner::agent {
namespace {

/// A reply is stored as its list of output items, which later requests send back unchanged.
Reply reply_of(Json items, const Json& response) {
  if (items.empty()) items = response.at("output");
  Reply reply;
  for (const Json& item : items) {
    if (item.at("type") == "function_call") {
      reply.calls.push_back({item.at("call_id"), item.at("name"), item.at("arguments")});
    }
    if (item["type"] == "reasoning") reply.has_reasoning = true;
    if (item["type"] != "message") continue;
    for (const Json& part : field(item, "/content")) {
      reply.text += text_at(part, "/text") + text_at(part, "/refusal");
      if (field(part, "/type") == "refusal") reply.stop = Reply::Stop::refusal;
    }
  }
  // The server rejects a reasoning item that no other item follows.
  while (!items.empty() && items.back().at("type") == "reasoning") items.erase(items.size() - 1);
  reply.message = {"assistant", dump(items)};
  if (field(response, "/usage").is_object()) {
    reply.usage = split_usage(response["usage"], "input_tokens", "output_tokens");
  }
  return reply;
}

class OpenAiResponses : public Dialect {
 public:
  std::string path() const override { return "/responses"; }

  Message tool_message(const ToolCall& call, const ToolResult& result) const override {
    return {
        "tool",
        dump({{"type", "function_call_output"}, {"call_id", call.id}, {"output", result.text}})};
  }

  Json body(const ModelSettings& settings, const Request& request) const override {
    Json body{{"model", settings.model},
              {"stream", true},
              {"store", false},
              {"include", Json::array({"reasoning.encrypted_content"})},
              {"instructions", parse_json(request.messages.front().json).at("content")},
              {"prompt_cache_key", sha256(request.messages.at(1).json).substr(0, 32)}};
    if (settings.max_tokens) body["max_output_tokens"] = *settings.max_tokens;
    if (!settings.effort.empty()) body["reasoning"] = {{"effort", settings.effort}};
    for (const ToolDescription& tool : request.tools) {
      body["tools"].push_back({{"type", "function"},
                               {"name", tool.name},
                               {"description", tool.purpose},
                               {"parameters", parse_json(tool.parameters_schema)},
                               {"strict", false}});
    }
    for (const Message& message : std::span(request.messages).subspan(1)) {
      Json items = parse_json(message.json);
      if (!items.is_array()) items = Json::array({items});
      for (Json& item : items) body["input"].push_back(std::move(item));
    }
    return body;
  }

  std::int64_t output_bytes(const Json& event) const override {
    // A finished item repeats its deltas, but is the only sign of hidden reasoning, so it counts 1.
    const bool ends_item = field(event, "/type") == "response.output_item.done";
    return ends_item ? 1 : std::ssize(text_at(event, "/delta"));
  }

  std::optional<Reply> assemble(const std::vector<Json>& events,
                                const Request& /*request*/) const override {
    Json items = Json::array();
    for (const Json& event : events) {
      const Json type = field(event, "/type");
      // Only this event carries a reasoning item's complete encrypted content.
      if (type == "response.output_item.done") items.push_back(event.at("item"));
      if (type != "response.completed" && type != "response.incomplete") continue;
      Reply reply = reply_of(std::move(items), event.at("response"));
      if (type == "response.incomplete") {
        reply.stop = field(event, "/response/incomplete_details/reason") == "content_filter"
                         ? Reply::Stop::content_filter
                         : Reply::Stop::token_limit;
      }
      return reply;
    }
    return std::nullopt;
  }
};

}  // namespace

const Dialect& openai_responses() {
  static const OpenAiResponses dialect;
  return dialect;
}

}  // namespace tuner::agent
