// OpenAI's Chat Completions, as vLLM, llama.cpp, Ollama and OpenRouter serve it.
#include <fmt/core.h>

#include <algorithm>

#include "agent/models/dialect.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

bool comes_in_pieces(const std::string& key) {
  return key == "content" || key == "reasoning" || key == "reasoning_content" || key == "refusal" ||
         key == "arguments" || key == "text" || key == "summary";
}

/// Servers use null and the empty string interchangeably.
bool is_blank(const Json& value) {
  return value.is_string() ? value.get_ref<const std::string&>().empty() : value.is_null();
}

void merge(Json& whole, const Json& piece);

/// A streamed fragment without an index continues the last item, unless it has a different id.
void merge_list(Json& list, const Json& pieces) {
  for (const Json& piece : pieces) {
    const auto is_same = [&](const Json& item) {
      const auto agrees = [&](const char* key) {
        return is_blank(field(piece, key)) || is_blank(field(item, key)) ||
               field(piece, key) == field(item, key);
      };
      return agrees("/index") && agrees("/type") && agrees("/id");
    };
    Json* last = nullptr;
    for (Json& item : list) {
      if (is_same(item)) last = &item;
    }
    merge(last == nullptr ? list.emplace_back() : *last, piece);
  }
}

/// Every field is kept, since each server expects its reasoning back under its own field name.
void merge(Json& whole, const Json& piece) {
  if (!piece.is_object()) return;
  for (const auto& [key, value] : piece.items()) {
    if (value.is_null()) continue;
    Json& place = whole[key];
    if (value.is_object()) {
      merge(place, value);
    } else if (key == "tool_calls" || key == "reasoning_details") {
      merge_list(place, value);
    } else if (value.is_string() && place.is_string() && comes_in_pieces(key)) {
      place.get_ref<std::string&>() += value.get_ref<const std::string&>();
    } else if (is_blank(place)) {
      place = value;
    }
  }
}

std::vector<ToolCall> complete_calls(Json& message, const Request& request) {
  std::vector<ToolCall> calls;
  for (Json& call : message["tool_calls"]) {
    call.erase("index");
    call["type"] = "function";
    if (!call["id"].is_string() || is_blank(call["id"])) {
      call["id"] = fmt::format("call_{}_{}", request.messages.size(), calls.size());
    }
    Json& arguments = call.at("function")["arguments"];
    if (!arguments.is_string()) arguments = arguments.is_null() ? "{}" : dump(arguments);
    calls.push_back({call["id"], call["function"].at("name"), arguments});
    // Some servers parse earlier calls' arguments, so invalid JSON would fail every later request.
    if (!Json::accept(calls.back().arguments)) arguments = "{}";
  }
  if (calls.empty()) {
    message.erase("tool_calls");
    if (message["content"].is_null()) message["content"] = "";
  }
  return calls;
}

/// A server without a reasoning parser leaves the reasoning in the content.
void read_text(const Json& message, Reply& reply) {
  constexpr std::string_view opening = "<think>";
  constexpr std::string_view closing = "</think>";
  const Json content = field(message, "/content");
  reply.text =
      content.is_array() && !content.empty() ? dump(content) : text_at(message, "/content");
  reply.has_reasoning =
      std::ranges::any_of(std::array{"/reasoning", "/reasoning_content", "/reasoning_details/0"},
                          [&](const char* place) { return !is_blank(field(message, place)); });
  if (trim(reply.text).starts_with(opening)) {
    const std::size_t end = reply.text.find(closing);
    reply.text.erase(0, end == std::string::npos ? end : end + closing.size());
    reply.has_reasoning = true;
  }
}

class ChatCompletions : public Dialect {
 public:
  std::string path() const override { return "/chat/completions"; }

  Message tool_message(const ToolCall& call, const ToolResult& result) const override {
    return {"tool", dump({{"role", "tool"}, {"tool_call_id", call.id}, {"content", result.text}})};
  }

  Json body(const ModelSettings& settings, const Request& request) const override {
    Json body{
        {"model", settings.model}, {"stream", true}, {"stream_options", {{"include_usage", true}}}};
    if (settings.max_tokens) body[settings.max_tokens_field] = *settings.max_tokens;
    if (!settings.effort.empty()) body["reasoning_effort"] = settings.effort;
    for (const ToolDescription& tool : request.tools) {
      const Json function{{"name", tool.name},
                          {"description", tool.purpose},
                          {"parameters", parse_json(tool.parameters_schema)}};
      body["tools"].push_back({{"type", "function"}, {"function", function}});
    }
    for (const Message& message : request.messages) {
      body["messages"].push_back(parse_json(message.json));
    }
    return body;
  }

  std::int64_t output_bytes(const Json& event) const override {
    const Json delta = field(event, "/choices/0/delta");
    std::string written;
    for (const char* place : {"/content", "/reasoning", "/reasoning_content", "/refusal"}) {
      written += text_at(delta, place);
    }
    for (const Json& call : field(delta, "/tool_calls")) {
      written += text_at(call, "/function/name") + text_at(call, "/function/arguments");
    }
    return std::ssize(written);
  }

  std::optional<Reply> assemble(const std::vector<Json>& events,
                                const Request& request) const override {
    Json message;
    Json finish_reason;
    Reply reply;
    bool ended = false;
    for (const Json& event : events) {
      const Json choice = field(event, "/choices/0");
      // A server that cannot stream sends the whole message at once.
      if (choice.contains("message")) message = choice["message"];
      merge(message, field(choice, "/delta"));
      if (field(choice, "/finish_reason").is_string()) finish_reason = choice["finish_reason"];
      const bool has_usage = field(event, "/usage").is_object();
      if (has_usage) {
        reply.usage = split_usage(event["usage"], "prompt_tokens", "completion_tokens");
      }
      ended = ended || event == "[DONE]" || choice.contains("message") ||
              (has_usage && finish_reason.is_string());
    }
    if (!ended || (message.is_null() && finish_reason.is_null()) || finish_reason == "error") {
      return std::nullopt;
    }
    message["role"] = "assistant";
    reply.calls = complete_calls(message, request);
    read_text(message, reply);
    if (finish_reason == "length") reply.stop = Reply::Stop::token_limit;
    if (finish_reason.is_string() &&
        finish_reason.get<std::string>().starts_with("content_filter")) {
      reply.stop = Reply::Stop::content_filter;
    }
    if (const std::string refusal = text_at(message, "/refusal");
        !refusal.empty() || finish_reason == "refusal") {
      reply.stop = Reply::Stop::refusal;
      reply.text += refusal;
    }
    reply.message = {"assistant", dump(message)};
    return reply;
  }
};

}  // namespace

const Dialect& chat_completions() {
  static const ChatCompletions dialect;
  return dialect;
}

}  // namespace tuner::agent
