#pragma once

#include <string>

namespace tuner::agent {

/// An HTTP or HTTPS URL. libcurl parses it, so that checks and requests agree on the host.
struct Address {
  /// Throws InputError.
  explicit Address(const std::string& url);

  /// Returns, for example, "https://example.com:443".
  std::string origin() const;

  /// Returns whether the host is `localhost` or a subdomain of it.
  bool is_localhost_name() const;

  /// Returns whether the host is a localhost name or a loopback address. It does no DNS lookup.
  bool is_loopback() const;

  /// Returns whether this URL has the origin of `base`, and a path at or below that of `base`.
  bool is_under(const Address& base) const;

  bool is_encrypted = false;
  bool has_password = false;  ///< Also true for a user name alone, which can be a token.
  std::string host;           ///< In lower case. IPv6 keeps its brackets.
  std::string port;
  std::string path;
};

}  // namespace tuner::agent
