#include "agent/models/http_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/models/http.hpp"
#include "platform/json.hpp"
#include "platform/process.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr int deepest_event = 100;
/// Local servers take keys such as "none", which a reply can hold by chance.
constexpr std::size_t shortest_secret = 12;

std::string url_of(std::string endpoint, const std::string& path) {
  const std::string scheme = lower_case(endpoint.substr(0, 8));
  if (!scheme.starts_with("http://") && scheme != "https://") {
    throw InputError(fmt::format(
        "the endpoint '{}' is no HTTP address; write it like http://localhost:8000/v1", endpoint));
  }
  const std::string query = endpoint.substr(std::min(endpoint.find('?'), endpoint.size()));
  endpoint.resize(endpoint.size() - query.size());
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.ends_with(path)) return endpoint + query;
  const bool has_path = endpoint.find('/', endpoint.find("//") + 2) != std::string::npos;
  return endpoint + (has_path ? "" : "/v1") + path + query;
}

/// Server-sent events, or else one JSON document. They end at the first that is not whole.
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

bool mentions(const std::string& text, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(
      phrases, [&](const char* phrase) { return text.find(phrase) != std::string::npos; });
}

/// No two providers share a code for a full context.
Failure::Kind kind_of(const HttpResponse& response, const std::string& complaint) {
  const int status = response.status;
  if (status == 413 || mentions(complaint, {"prompt is too long", "context_length_exceeded",
                                            "maximum context length", "exceed_context_size_error",
                                            "exceed context limit"})) {
    return Failure::Kind::overflow;
  }
  if (mentions(complaint, {"insufficient_quota"})) return Failure::Kind::lasting;
  const bool may_pass = status == 0 || status == 200 || status == 408 || status == 409 ||
                        status == 429 || status >= 500;
  const bool retries = status == 200 || response.should_retry.value_or(may_pass);
  return retries ? Failure::Kind::passing : Failure::Kind::lasting;
}

class HttpModel : public Model {
 public:
  HttpModel(ModelSettings settings, const Dialect& dialect)
      : settings_(std::move(settings)),
        dialect_(dialect),
        url_(url_of(settings_.endpoint, dialect.path())),
        key_(trim(environment_variable(settings_.api_key_env))) {
    if (!std::ranges::all_of(key_, [](char letter) { return letter > ' ' && letter <= '~'; })) {
      throw InputError("the API key holds a space or a control character");
    }
  }

  Message tool_message(const ToolCall& call, const ToolResult& result) const override {
    return dialect_.tool_message(
        call,
        {key_.size() < shortest_secret ? result.text : without_key(result.text), result.failed});
  }

  Attempt ask(const Request& request) const override {
    std::vector<std::string> headers = dialect_.headers(key_);
    headers.emplace_back("Content-Type: application/json");
    Json body = dialect_.body(settings_, request);
    body.merge_patch(Json::parse(settings_.extra_body));
    const HttpResponse response =
        post(url_, headers, dump(body), std::chrono::duration<double>(settings_.timeout_seconds));
    if (response.status != 200) {
      return fail(response, response.body.empty() ? response.mishap : response.body);
    }
    try {
      const std::vector<Json> events = read_events(response.body);
      if (const auto error = std::ranges::find_if(events, is_error); error != events.end()) {
        return fail(response,
                    dump(error->contains("response") ? field(*error, "/response/error") : *error));
      }
      if (auto reply = dialect_.assemble(events, request)) return without_key(*std::move(reply));
    } catch (const Json::exception& error) {
      return fail(response, fmt::format("its reply has the wrong shape: {}", error.what()));
    }
    return fail(response, "its reply broke off. " +
                              (response.mishap.empty() ? response.body : response.mishap));
  }

 private:
  /// Servers quote a rejected key, and all this text is stored with the campaign.
  std::string without_key(std::string text) const {
    for (std::size_t at = 0; !key_.empty() && (at = text.find(key_, at)) != std::string::npos;
         at += 5) {
      text.replace(at, key_.size(), "[key]");
    }
    return text;
  }

  Reply without_key(Reply reply) const {
    if (key_.size() < shortest_secret) return reply;
    reply.message.json = without_key(reply.message.json);
    for (ToolCall& call : reply.calls) {
      call = {without_key(call.id), without_key(call.name), without_key(call.arguments)};
    }
    return reply;
  }

  Failure fail(const HttpResponse& response, const std::string& complaint) const {
    const std::string what =
        response.status == 0 ? "did not answer" : fmt::format("answered {}", response.status);
    return {.kind = kind_of(response, complaint),
            .reason = fmt::format("the model's server {}: {}", what,
                                  clip(trim(without_key(complaint)), 400)),
            .may_be_billed = response.was_sent && (response.status == 0 || response.status == 200),
            .retry_after = response.retry_after};
  }

  ModelSettings settings_;
  const Dialect& dialect_;
  std::string url_;
  std::string key_;
};

}  // namespace

std::unique_ptr<Model> make_http_model(const ModelSettings& settings, const Dialect& dialect) {
  return std::make_unique<HttpModel>(settings, dialect);
}

}  // namespace tuner::agent
