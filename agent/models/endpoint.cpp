#include "agent/models/endpoint.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/models/address.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

struct Vendor {
  const char* origin;
  const char* key_variable;
  const char* url_variable;
};

constexpr Vendor openai{"https://api.openai.com", "OPENAI_API_KEY", "OPENAI_BASE_URL"};
constexpr Vendor anthropic{"https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"};

const Vendor& vendor_of(Provider provider) {
  switch (provider) {
    case Provider::anthropic:
      return anthropic;
    case Provider::chat:
    case Provider::responses:
    case Provider::relay:
      break;
  }
  return openai;
}

std::string base_url(Provider provider, const Variables& variables) {
  return std::string(trim(variables(vendor_of(provider).url_variable)));
}

std::string choose_variable(const Endpoint& endpoint, Provider provider,
                            const Variables& variables) {
  const Address address(endpoint.url);
  if (!endpoint.api_key_env.empty() && endpoint.api_key_origin == address.origin()) {
    return endpoint.api_key_env;
  }
  for (const Vendor& vendor : {openai, anthropic}) {
    if (address.is_under(Address(vendor.origin))) return vendor.key_variable;
  }
  try {
    if (address.is_under(Address(base_url(provider, variables)))) {
      return vendor_of(provider).key_variable;
    }
  } catch (const InputError&) {
    return "";  // The variable is not set, or holds no URL.
  }
  return "";
}

}  // namespace

void Endpoint::update(const Endpoint& given) {
  if (!given.url.empty()) url = given.url;
  if (!given.api_key_env.empty()) {
    api_key_env = given.api_key_env;
    api_key_origin = given.api_key_origin;
  }
  if (!url.empty() && !api_key_env.empty() && api_key_origin.empty()) {
    api_key_origin = Address(url).origin();
  }
}

ApiKey choose_key(const Endpoint& endpoint, Provider provider, const Variables& variables) {
  ApiKey key{choose_variable(endpoint, provider, variables), ""};
  if (!key.variable.empty()) key.value = trim(variables(key.variable));
  if (!std::ranges::all_of(key.value, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    throw InputError("the API key holds a space or a control character");
  }
  const Address address(endpoint.url);
  if (address.is_encrypted || address.is_loopback()) return key;
  if (key.value.empty() && !address.has_password) return key;
  throw InputError(fmt::format(
      "{} would go to {} in clear. Use https, or a tunnel such as `ssh -L {}:localhost:{} {}` with "
      "an endpoint on localhost{}",
      key.value.empty() ? "the endpoint's password" : "the key in " + key.variable, address.host,
      8000, address.port, address.host,
      key.value.empty() ? "" : ". If the server needs no key, unset the variable"));
}

std::string vendor_key_variable(Provider provider) { return vendor_of(provider).key_variable; }

std::string default_url(Provider provider, const Variables& variables) {
  std::string url = base_url(provider, variables);
  if (url.empty()) {
    return provider == Provider::chat ? "" : fmt::format("{}/v1", vendor_of(provider).origin);
  }
  while (url.ends_with('/')) url.pop_back();
  // Anthropic's SDKs append /v1 to the base URL, while OpenAI's expect the URL to include it.
  return provider == Provider::anthropic && !url.ends_with("/v1") ? url + "/v1" : url;
}

}  // namespace tuner::agent
