#include "agent/models/dialect.hpp"

#include <algorithm>

#include "platform/json.hpp"

namespace tuner::agent {

std::vector<std::string> Dialect::headers(const std::string& key) const {
  if (key.empty()) return {};
  return {"Authorization: Bearer " + key};
}

Message plain_message(const std::string& role, const std::string& text) {
  return {role, dump({{"role", role}, {"content", text}})};
}

Json field(const Json& json, const char* pointer) {
  const Json::json_pointer place(pointer);
  return json.contains(place) ? json[place] : Json();
}

std::string text_at(const Json& json, const char* pointer) {
  const Json text = field(json, pointer);
  return text.is_string() ? text.get<std::string>() : "";
}

std::int64_t token_count(const Json& json, const char* pointer) {
  const Json count = field(json, pointer);
  return count.is_number() && count > 0 && count < 1e10 ? count.get<std::int64_t>() : 0;
}

Usage split_usage(const Json& usage, const std::string& input, const std::string& output) {
  const auto count = [&](const std::string& name) {
    return token_count(usage, ('/' + name).c_str());
  };
  Usage split{.cache_read_tokens = count(input + "_details/cached_tokens"),
              .cache_write_tokens = count(input + "_details/cache_write_tokens"),
              // Gemini counts its reasoning only in the total.
              .output_tokens = std::max(
                  count(output), count(input) > 0 ? count("total_tokens") - count(input) : 0)};
  split.input_tokens =
      std::max<std::int64_t>(count(input) - split.cache_read_tokens - split.cache_write_tokens, 0);
  // OpenRouter states what it charged.
  if (const Json cost = field(usage, "/cost"); cost.is_number() && cost > 0) split.dollars = cost;
  return split;
}

}  // namespace tuner::agent
