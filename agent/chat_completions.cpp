#include "agent/chat_completions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "agent/http.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr std::chrono::milliseconds longest_pause = std::chrono::minutes(2);
constexpr int deepest_reply = 100;

std::string completions_url(std::string endpoint) {
  const std::string scheme = lower_case(endpoint.substr(0, 8));
  if (!scheme.starts_with("http://") && scheme != "https://") {
    throw InputError(fmt::format(
        "the endpoint '{}' is no HTTP address; write it like http://localhost:8000/v1", endpoint));
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.ends_with("/chat/completions")) return endpoint;
  const bool has_path = endpoint.find('/', endpoint.find("//") + 2) != std::string::npos;
  return endpoint + (has_path ? "" : "/v1") + "/chat/completions";
}

/// A status of 200 counts, since some servers put an error in such a body.
bool is_worth_retrying(const HttpResponse& response) {
  const int status = response.status;
  if (status == 429) return response.body.find("insufficient_quota") == std::string::npos;
  return status == 0 || status == 200 || status == 408 || status == 409 || status >= 500;
}

class ChatCompletions : public Model {
 public:
  explicit ChatCompletions(ChatSettings settings)
      : settings_(std::move(settings)), url_(completions_url(settings_.endpoint)) {
    std::string& key = settings_.api_key;
    key.erase(key.find_last_not_of(" \t\r\n") + 1);
    if (!std::ranges::all_of(key, [](char letter) { return letter > ' ' && letter <= '~'; })) {
      throw InputError("the API key holds a space or a control character");
    }
    if (!key.empty()) headers_.push_back("Authorization: Bearer " + key);
  }

  std::string name() const override { return settings_.model; }

  void begin(const std::string& system, const std::vector<ToolDescription>& tools,
             MessageLog log) override {
    log_ = std::move(log);
    request_ = {{"model", settings_.model}, {"messages", Json::array()}};
    if (settings_.max_tokens) request_["max_tokens"] = *settings_.max_tokens;
    for (const ToolDescription& tool : tools) {
      const Json function{{"name", tool.name},
                          {"description", tool.purpose},
                          {"parameters", Json::parse(tool.parameters_schema)}};
      request_["tools"].push_back({{"type", "function"}, {"function", function}});
    }
    append({{"role", "system"}, {"content", system}});
  }

  void add_user_text(const std::string& text) override {
    append({{"role", "user"}, {"content", text}});
  }

  void add_tool_result(const ToolCall& call, const std::string& text) override {
    append({{"role", "tool"}, {"tool_call_id", call.id}, {"content", text}});
  }

  Reply next_reply() override {
    const std::string body = dump(request_);
    std::chrono::milliseconds pause = settings_.first_pause;
    for (int attempt = 1;; ++attempt, pause = std::min(pause * 2, longest_pause)) {
      HttpResponse response = post(url_, headers_, body, settings_.timeout);
      if (response.status == 200) {
        if (auto reply = accept(response.body)) return *std::move(reply);
      }
      if (attempt >= settings_.attempts || !is_worth_retrying(response)) fail(std::move(response));
      const std::chrono::milliseconds asked =
          response.retry_after.value_or(std::chrono::seconds(0));
      std::this_thread::sleep_for(std::clamp(asked, pause, longest_pause));
    }
  }

 private:
  void append(const Json& message) {
    request_["messages"].push_back(message);
    log_(message.at("role"), dump(message));
  }

  /// The message goes back as it came, since servers want their reasoning fields returned.
  std::optional<Reply> accept(const std::string& body) {
    try {
      const Json choice = parse_json(body, deepest_reply).at("choices").at(0);
      Json message = choice.at("message");
      message["role"] = "assistant";
      Reply reply{.calls = {}, .cut_off = choice.value("finish_reason", Json()) == "length"};
      for (Json& call : message["tool_calls"]) {
        if (!call["id"].is_string()) {
          call["id"] = fmt::format("call_{}_{}", request_["messages"].size(), reply.calls.size());
        }
        Json& arguments = call.at("function")["arguments"];
        if (!arguments.is_string()) arguments = arguments.is_null() ? "{}" : dump(arguments);
        reply.calls.push_back({call["id"], call["function"].at("name"), arguments});
      }
      if (reply.calls.empty()) {
        message.erase("tool_calls");
        if (message["content"].is_null()) message["content"] = "";
      }
      append(message);
      return reply;
    } catch (const Json::exception&) {
      return std::nullopt;
    }
  }

  [[noreturn]] void fail(HttpResponse response) const {
    // Servers quote a rejected key, and this text is stored with the campaign.
    const std::string& key = settings_.api_key;
    for (std::size_t at = 0;
         !key.empty() && (at = response.body.find(key, at)) != std::string::npos; at += 5) {
      response.body.replace(at, key.size(), "[key]");
    }
    const std::string what =
        response.status == 0 ? "did not answer" : fmt::format("answered {}", response.status);
    throw Unavailable(
        fmt::format("the model's server {}: {}", what, clip(trim(response.body), 400)));
  }

  ChatSettings settings_;
  std::string url_;
  std::vector<std::string> headers_{"Content-Type: application/json"};
  MessageLog log_;
  Json request_;
};

}  // namespace

std::unique_ptr<Model> make_chat_completions(ChatSettings settings) {
  return std::make_unique<ChatCompletions>(std::move(settings));
}

}  // namespace tuner::agent
