// The address of a model's server, and the rules for which API key may be sent to it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

namespace tuner::agent {

enum class Provider : std::uint8_t { chat, anthropic, responses, relay };

constexpr auto names(Provider /*tag*/) {
  return std::array{"chat", "anthropic", "responses", "relay"};
}

struct Endpoint {
  std::string url{};
  /// The environment variable that the user named for the API key, and the origin that it was named
  /// for. The key is sent to no other origin, so `url` can change safely.
  std::string api_key_env{};
  std::string api_key_origin{};

  bool empty() const { return url.empty(); }
  void clear() { *this = {}; }

  /// Copies the fields that `given` sets. A variable with no origin is bound to the resulting URL.
  void update(const Endpoint& given);
};

/// Returns an environment variable's value, or an empty string if it is not set.
using Variables = std::function<std::string(const std::string& name)>;

struct ApiKey {
  std::string variable;  ///< Empty if no variable may be used for this endpoint.
  std::string value;     ///< Empty if no key is sent.
};

/// Takes the key from the variable that the user named for this origin. Otherwise it uses a
/// vendor's variable, if the endpoint is that vendor's address or under its `*_BASE_URL`. Throws
/// InputError if the key or a password would go to another machine unencrypted.
ApiKey choose_key(const Endpoint& endpoint, Provider provider, const Variables& variables);

/// Returns `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`.
std::string vendor_key_variable(Provider provider);

/// Returns the vendor's `*_BASE_URL` if it is set. Otherwise it returns the vendor's own address,
/// or an empty string for `chat`.
std::string default_url(Provider provider, const Variables& variables);

}  // namespace tuner::agent
