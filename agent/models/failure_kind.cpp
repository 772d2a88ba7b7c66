#include "agent/models/failure_kind.hpp"

#include <algorithm>
#include <charconv>

#include "agent/models/dialect.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr int deepest_error = 8;

/// Each provider reports a context overflow in its own words.
constexpr std::array overflow_phrases{"prompt is too long",     "context_length_exceeded",
                                      "maximum context length", "exceed_context_size_error",
                                      "exceed context limit",   "request_too_large"};
/// These billing errors are permanent, but can come with status 429, which is otherwise retried.
constexpr std::array unpaid_phrases{"insufficient_quota", "billing_hard_limit_reached",
                                    "billing_not_active", "credit balance is too low"};
/// These error types and codes of Anthropic, OpenAI and Google correspond to a permanent 4xx.
constexpr std::array permanent_error_names{
    "invalid_request_error", "authentication_error", "permission_error", "not_found_error",
    "billing_error",         "invalid_api_key",      "model_not_found",  "invalid_prompt",
    "content_filter",        "invalid_argument",     "unauthenticated",  "permission_denied"};

bool mentions(const std::string& text, const auto& phrases) {
  return std::ranges::any_of(
      phrases, [&](const char* phrase) { return text.find(phrase) != std::string::npos; });
}

bool is_transient(int status) {
  return status == 0 || status == 200 || status == 408 || status == 409 || status == 429 ||
         (status >= 500 && status != 501 && status != 505);
}

/// Returns the HTTP status that an error inside a 200 response implies, or 200 if that is unknown.
int inner_status(const std::string& complaint) {
  if (!Json::accept(complaint)) return 200;
  const Json event = parse_json(complaint, deepest_error);
  const Json error = field(event, "/error").is_object() ? event["error"] : event;
  for (const char* key : {"/code", "/status", "/type"}) {
    const Json value = field(error, key);
    const std::string text = value.is_string() ? lower_case(value.get<std::string>()) : dump(value);
    int status = 0;
    std::from_chars(text.data(), text.data() + text.size(), status);
    if (status >= 400 && status < 600) return status;
    if (text.starts_with("rate_limit")) return 429;
    if (std::ranges::count(permanent_error_names, text) != 0) return 400;
  }
  return 200;
}

}  // namespace

Failure::Kind failure_kind(const HttpResponse& response, const std::string& complaint) {
  using enum Failure::Kind;
  if (response.is_misconfigured) return permanent;
  if (response.is_unknown_host) return unknown_host;
  const int status = response.status == 200 ? inner_status(complaint) : response.status;
  if (status == 413 || mentions(complaint, overflow_phrases)) return overflow;
  if (mentions(complaint, unpaid_phrases)) return permanent;
  // A 200 response sent its headers before the error happened, so x-should-retry does not apply.
  if (response.status == 200) return is_transient(status) ? transient : permanent;
  return response.should_retry.value_or(is_transient(status)) ? transient : permanent;
}

}  // namespace tuner::agent
