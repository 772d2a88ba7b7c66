#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace tuner::agent {

struct HttpResponse {
  int status = 0;    ///< 0 if no complete response came.
  std::string body;  ///< Then, the reason.
  std::optional<std::chrono::seconds> retry_after;
};

/// Speaks HTTP and HTTPS only and follows no redirect, so a key goes only where the user sent it.
HttpResponse post(const std::string& url, const std::vector<std::string>& headers,
                  const std::string& body, std::chrono::seconds timeout);

}  // namespace tuner::agent
