#include "agent/http.hpp"

#include <curl/curl.h>

#include <memory>
#include <stdexcept>

namespace tuner::agent {
namespace {

constexpr std::size_t largest_response_bytes = std::size_t{16} << 20;
constexpr long connect_timeout_seconds = 20;

std::size_t collect(char* data, std::size_t /*unit*/, std::size_t size, void* destination) {
  auto& body = *static_cast<std::string*>(destination);
  if (body.size() + size > largest_response_bytes) return 0;
  body.append(data, size);
  return size;
}

}  // namespace

HttpResponse post(const std::string& url, const std::vector<std::string>& headers,
                  const std::string& body, std::chrono::seconds timeout) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> session(curl_easy_init(),
                                                                    &curl_easy_cleanup);
  if (!session) throw std::runtime_error("libcurl cannot start");
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> lines(nullptr, &curl_slist_free_all);
  for (const std::string& header : headers) {
    lines.reset(curl_slist_append(lines.release(), header.c_str()));
  }
  // Otherwise libcurl waits for a go-ahead before a large body, which some servers never send.
  lines.reset(curl_slist_append(lines.release(), "Expect:"));

  HttpResponse response;
  CURL* curl = session.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connect_timeout_seconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, static_cast<long>(timeout.count()));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  if (const CURLcode result = curl_easy_perform(curl); result != CURLE_OK) {
    response.body =
        result == CURLE_WRITE_ERROR ? "the reply exceeds 16 MiB" : curl_easy_strerror(result);
    return response;
  }
  long status = 0;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
  response.status = static_cast<int>(status);
  if (retry_after > 0) response.retry_after = std::chrono::seconds(retry_after);
  return response;
}

}  // namespace tuner::agent
