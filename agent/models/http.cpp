#include "agent/models/http.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <stdexcept>

#include "agent/models/address.hpp"
#include "platform/process/process.hpp"

namespace tuner::agent {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t largest_response_bytes = std::size_t{48} << 20;
constexpr long connect_timeout_seconds = 20;
/// Bounds a request whose server sends keep-alive pings forever.
constexpr long longest_request_seconds = 2L * 3600;

struct Transfer {
  std::string& body;
  std::chrono::duration<double> idle_timeout;
  Clock::time_point last_heard = Clock::now();
};

std::size_t collect(char* data, std::size_t /*unit*/, std::size_t size, void* destination) {
  auto& transfer = *static_cast<Transfer*>(destination);
  if (transfer.body.size() + size > largest_response_bytes) return 0;
  transfer.body.append(data, size);
  transfer.last_heard = Clock::now();
  return size;
}

int is_overdue(void* watched, curl_off_t /*due*/, curl_off_t /*come*/, curl_off_t /*to_send*/,
               curl_off_t /*sent*/) {
  const auto& transfer = *static_cast<Transfer*>(watched);
  return Clock::now() - transfer.last_heard > transfer.idle_timeout ? 1 : 0;
}

std::string header(CURL* curl, const char* name) {
  curl_header* found = nullptr;
  return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
}

void read_advice(CURL* curl, HttpResponse& response) {
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  if (seconds > 0) {
    response.retry_after =
        std::chrono::seconds(std::min<curl_off_t>(seconds, longest_request_seconds));
  }
  const std::string exact = header(curl, "retry-after-ms");
  std::int32_t milliseconds = 0;
  std::from_chars(exact.data(), exact.data() + exact.size(), milliseconds);
  if (milliseconds > 0) response.retry_after = std::chrono::milliseconds(milliseconds);
  const std::string verdict = header(curl, "x-should-retry");
  if (verdict == "true" || verdict == "false") response.should_retry = verdict == "true";
}

/// libcurl does not read these environment variables itself.
void trust_users_certificates(CURL* curl) {
  std::string file = environment_variable("CURL_CA_BUNDLE");
  if (file.empty()) file = environment_variable("SSL_CERT_FILE");
  if (!file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, file.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, file.c_str());
  }
  if (const std::string folders = environment_variable("SSL_CERT_DIR"); !folders.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, folders.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY_CAPATH, folders.c_str());
  }
}

void read_transfer_error(CURL* curl, CURLcode result, const std::string& detail,
                         HttpResponse& response) {
  if (result == CURLE_OK) return;
  response.transfer_error = detail.empty() ? curl_easy_strerror(result) : detail;
  if (result == CURLE_WRITE_ERROR) response.transfer_error = "the reply exceeds 48 MiB";
  if (result == CURLE_ABORTED_BY_CALLBACK) response.transfer_error = "it fell silent";
  const bool is_untrusted =
      result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
  if (is_untrusted) {
    response.transfer_error +=
        ". CURL_CA_BUNDLE, SSL_CERT_FILE or SSL_CERT_DIR names whom to trust";
  }
  long proxy_status = 0;
  curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
  response.is_misconfigured = is_untrusted || proxy_status == 403 || proxy_status == 407 ||
                              result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_URL_MALFORMAT;
  response.is_unknown_host =
      result == CURLE_COULDNT_RESOLVE_HOST || result == CURLE_COULDNT_RESOLVE_PROXY;
}

}  // namespace

HttpResponse post(const std::string& url, const std::vector<std::string>& headers,
                  const std::string& body, std::chrono::duration<double> idle_timeout) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> session(curl_easy_init(),
                                                                    &curl_easy_cleanup);
  if (!session) throw std::runtime_error("libcurl cannot start");
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> lines(nullptr, &curl_slist_free_all);
  for (const std::string& header : headers) {
    lines.reset(curl_slist_append(lines.release(), header.c_str()));
  }
  // Otherwise libcurl waits for "100 Continue" before a large body, and some servers never send it.
  lines.reset(curl_slist_append(lines.release(), "Expect:"));

  // DNS could resolve a name such as `a.localhost.` to any address, so the connection goes to
  // `localhost`, which libcurl never looks up.
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> to_localhost(
      curl_slist_append(nullptr, "::localhost:"), &curl_slist_free_all);
  const Address address(url);

  HttpResponse response;
  std::array<char, CURL_ERROR_SIZE> detail{};
  Transfer transfer{response.body, idle_timeout};
  CURL* curl = session.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  if (address.is_loopback()) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (address.is_localhost_name()) curl_easy_setopt(curl, CURLOPT_CONNECT_TO, to_localhost.get());
  trust_users_certificates(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connect_timeout_seconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, longest_request_seconds);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &is_overdue);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  const CURLcode result = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  read_transfer_error(curl, result, detail.data(), response);
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  read_advice(curl, response);
  return response;
}

}  // namespace tuner::agent
