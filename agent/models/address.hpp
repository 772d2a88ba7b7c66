#pragma once

#include <string>

namespace tuner::agent {

/// An HTTP or HTTPS URL, as libcurl reads it, so that a check and a request agree on the host.
struct Address {
  /// Throws InputError.
  explicit Address(const std::string& url);

  /// "https://example.com:443".
  std::string origin() const;

  /// `localhost` or a name under it.
  bool is_localhost_name() const;

  /// That, or an IP address that only leads to this machine. No name is looked up.
  bool is_loopback() const;

  /// The same origin, and the same path or one below it.
  bool is_under(const Address& base) const;

  bool is_encrypted = false;
  bool has_password = false;  ///< Or a user's name, which can be a token.
  std::string host;           ///< In lower case. IPv6 keeps its brackets.
  std::string port;
  std::string path;
};

}  // namespace tuner::agent
