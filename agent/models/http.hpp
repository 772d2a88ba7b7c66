#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace tuner::agent {

struct HttpResponse {
  int status = 0;              ///< 0 if no response arrived.
  std::string body;            ///< May be incomplete.
  std::string transfer_error;  ///< Why the transfer failed; empty if it completed.
  bool is_unknown_host = false;
  bool is_misconfigured = false;  ///< A certificate, proxy or URL error that no retry can fix.
  std::optional<std::chrono::milliseconds> retry_after;
  std::optional<bool> should_retry;
};

/// Allows only HTTP and HTTPS, follows no redirect, and uses no proxy for loopback, so a key goes
/// only where the user sent it. Gives up when no data has arrived for the duration `idle_timeout`.
HttpResponse post(const std::string& url, const std::vector<std::string>& headers,
                  const std::string& body, std::chrono::duration<double> idle_timeout);

}  // namespace tuner::agent
