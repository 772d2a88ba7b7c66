#include "agent/models/http_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/models/failure_kind.hpp"
#include "agent/models/http.hpp"
#include "platform/json.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr int deepest_event = 100;
/// Shorter keys are not redacted from replies and tool results: local servers take keys such as
/// "none", which can occur there by chance.
constexpr std::size_t shortest_secret = 12;

std::string url_of(std::string endpoint, const std::string& path) {
  const std::string query = endpoint.substr(std::min(endpoint.find('?'), endpoint.size()));
  endpoint.resize(endpoint.size() - query.size());
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.ends_with(path)) return endpoint + query;
  const bool has_path = endpoint.find('/', endpoint.find("//") + 2) != std::string::npos;
  return endpoint + (has_path ? "" : "/v1") + path + query;
}

/// Parses server-sent events, or a single JSON document. Stops at the first incomplete event.
std::vector<Json> read_events(const std::string& body) {
  if (trim(body).starts_with('{')) {
    return Json::accept(body) ? std::vector(1, parse_json(body, deepest_event))
                              : std::vector<Json>();
  }
  std::vector<Json> events;
  std::string data;
  for (const std::string_view line : split(body, "\n")) {
    if (line.starts_with("data:")) data += trim(line.substr(5));
    if (data.empty()) continue;
    if (data == "[DONE]") {
      events.emplace_back(std::exchange(data, {}));
    } else if (Json::accept(data)) {
      events.push_back(parse_json(std::exchange(data, {}), deepest_event));
    } else if (trim(line).empty()) {
      break;
    }
  }
  return events;
}

bool is_error(const Json& event) {
  const Json type = field(event, "/type");
  return !field(event, "/error").is_null() || type == "error" || type == "response.failed" ||
         field(event, "/object") == "error";
}

std::string key_advice(const ApiKey& key) {
  if (!key.value.empty()) return fmt::format(". The key came from {}", key.variable);
  if (!key.variable.empty()) {
    return fmt::format(". No key was sent, as {} is not set", key.variable);
  }
  return ". No key was sent; name its variable for this endpoint with --api-key-env";
}

class HttpModel : public Model {
 public:
  HttpModel(ModelSettings settings, const Dialect& dialect)
      : settings_(std::move(settings)),
        dialect_(dialect),
        key_(choose_key(settings_.endpoint, settings_.provider, environment_variable)),
        url_(url_of(settings_.endpoint.url, dialect.path())) {}

  Message tool_message(const ToolCall& call, const ToolResult& result) const override {
    return dialect_.tool_message(
        call, {key_.value.size() < shortest_secret ? result.text : without_key(result.text),
               result.failed});
  }

  Attempt ask(const Request& request) const override {
    std::vector<std::string> headers = dialect_.headers(key_.value);
    headers.emplace_back("Content-Type: application/json");
    Json body = dialect_.body(settings_, request);
    body.merge_patch(parse_json(settings_.extra_body));
    const HttpResponse response =
        post(url_, headers, dump(body), std::chrono::duration<double>(settings_.timeout_seconds));
    if (response.status != 200) {
      return fail(response, response.body.empty() ? response.transfer_error : response.body);
    }
    std::int64_t output_bytes = 0;
    try {
      const std::vector<Json> events = read_events(response.body);
      for (const Json& event : events) output_bytes += dialect_.output_bytes(event);
      if (const auto error = std::ranges::find_if(events, is_error); error != events.end()) {
        return fail(response,
                    dump(error->contains("response") ? field(*error, "/response/error") : *error),
                    output_bytes);
      }
      if (auto reply = dialect_.assemble(events, request)) return without_key(*std::move(reply));
    } catch (const Json::exception& error) {
      return break_off(response, fmt::format("its reply has the wrong shape: {}", error.what()),
                       output_bytes);
    }
    // The model's output is left out, since it could be mistaken for the server's error message.
    const bool shows_body = response.transfer_error.empty() && output_bytes == 0;
    return break_off(
        response, "its reply broke off. " + (shows_body ? response.body : response.transfer_error),
        output_bytes);
  }

 private:
  /// Redacts the key, since servers quote a rejected key and this text is stored with the campaign.
  std::string without_key(std::string text) const {
    for (std::size_t at = 0;
         !key_.value.empty() && (at = text.find(key_.value, at)) != std::string::npos; at += 5) {
      text.replace(at, key_.value.size(), "[key]");
    }
    return text;
  }

  Reply without_key(Reply reply) const {
    if (key_.value.size() < shortest_secret) return reply;
    reply.message.json = without_key(reply.message.json);
    reply.text = without_key(reply.text);
    for (ToolCall& call : reply.calls) {
      call = {without_key(call.id), without_key(call.name), without_key(call.arguments)};
    }
    return reply;
  }

  Failure fail(const HttpResponse& response, const std::string& complaint,
               std::int64_t output_bytes = 0) const {
    const int status = response.status;
    std::string reason =
        fmt::format("the model's server {}: {}",
                    status == 0 ? "did not answer" : fmt::format("answered {}", status),
                    clip(trim(without_key(complaint)), 400));
    if (status == 401 || status == 403) reason += key_advice(key_);
    if (status / 100 == 3) reason += ". No redirect is followed; name the address with --endpoint";
    return {.kind = failure_kind(response, complaint),
            .reason = reason,
            .output_bytes = output_bytes,
            .retry_after = response.retry_after};
  }

  Failure break_off(const HttpResponse& response, const std::string& complaint,
                    std::int64_t output_bytes) const {
    Failure failure = fail(response, complaint, output_bytes);
    failure.broke_off = true;
    return failure;
  }

  ModelSettings settings_;
  const Dialect& dialect_;
  ApiKey key_;
  std::string url_;
};

}  // namespace

std::unique_ptr<Model> make_http_model(const ModelSettings& settings, const Dialect& dialect) {
  return std::make_unique<HttpModel>(settings, dialect);
}

}  // namespace tuner::agent
