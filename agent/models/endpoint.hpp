// Where a model's server is, and which key may go there.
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
  /// A variable that the user named, and the origin that it was named for. Its key goes to no other
  /// origin, so `url` can change freely.
  std::string api_key_env{};
  std::string api_key_origin{};

  bool empty() const { return url.empty(); }
  void clear() { *this = {}; }

  /// Takes what `given` sets. A variable without an origin is for the URL that results.
  void update(const Endpoint& given);
};

/// Returns a variable's value, or nothing if it is not set.
using Variables = std::function<std::string(const std::string& name)>;

struct ApiKey {
  std::string variable;  ///< Empty if none may be used for this endpoint.
  std::string value;     ///< Empty if none is sent.
};

/// The variable that the user named for this origin, or else a vendor's own, if the endpoint is the
/// vendor's address or under its `*_BASE_URL`. Throws InputError if the key or a password would go
/// to another machine in clear.
ApiKey choose_key(const Endpoint& endpoint, Provider provider, const Variables& variables);

/// `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`.
std::string vendor_key_variable(Provider provider);

/// The vendor's `*_BASE_URL`, or else its address. `chat` has only the former, and may get nothing.
std::string default_url(Provider provider, const Variables& variables);

}  // namespace tuner::agent
