#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace tuner::agent {

struct HttpResponse {
  int status = 0;      ///< 0 if none came.
  std::string body;    ///< As much as came.
  std::string mishap;  ///< Why the rest did not.
  bool is_unknown_host = false;
  bool is_misconfigured = false;  ///< A certificate or a proxy is in the way, and will stay so.
  std::optional<std::chrono::milliseconds> retry_after;
  std::optional<bool> should_retry;
};

/// Speaks HTTP and HTTPS only, follows no redirect, and uses no proxy for loopback, so a key goes
/// only where the user sent it. It gives up when nothing has come for `patience`.
HttpResponse post(const std::string& url, const std::vector<std::string>& headers,
                  const std::string& body, std::chrono::duration<double> patience);

}  // namespace tuner::agent
