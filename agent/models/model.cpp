#include "agent/models/model.hpp"

#include "agent/models/dialect.hpp"
#include "agent/models/http_model.hpp"
#include "agent/models/relay.hpp"

namespace tuner::agent {

double Prices::dollars(const Usage& usage) const {
  const auto millions = [](std::int64_t tokens) { return static_cast<double>(tokens) / 1e6; };
  return input * millions(usage.input_tokens) + cache_read * millions(usage.cache_read_tokens) +
         cache_write * millions(usage.cache_write_tokens) + output * millions(usage.output_tokens);
}

Message system_message(const std::string& text) { return plain_message("system", text); }

Message user_message(const std::string& text) { return plain_message("user", text); }

std::unique_ptr<Model> make_model(const ModelSettings& settings, const Path& folder) {
  switch (settings.provider) {
    case Provider::chat:
      return make_http_model(settings, chat_completions());
    case Provider::anthropic:
      return make_http_model(settings, anthropic_messages());
    case Provider::responses:
      return make_http_model(settings, openai_responses());
    case Provider::relay:
      break;
  }
  return make_relay(settings, folder);
}

}  // namespace tuner::agent
