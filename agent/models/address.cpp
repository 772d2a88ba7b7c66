#include "agent/models/address.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <memory>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

std::string part_of(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, &curl_free);
  return text == nullptr ? "" : text;
}

/// Servers print 0.0.0.0 as their address, and Linux connects it to this machine.
bool is_loopback_ipv4(std::uint32_t in_network_order) {
  return in_network_order == INADDR_ANY || ntohl(in_network_order) >> 24 == IN_LOOPBACKNET;
}

}  // namespace

Address::Address(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), &curl_url_cleanup);
  const bool is_url = curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
  const std::string scheme = part_of(parts.get(), CURLUPART_SCHEME);
  if (!is_url || (scheme != "http" && scheme != "https")) {
    const bool may_hold_secret = url.find_first_of("@?") != std::string::npos;
    throw InputError(
        fmt::format("the endpoint{} is no HTTP address; write it like http://localhost:8000/v1",
                    may_hold_secret ? "" : " '" + url + "'"));
  }
  is_encrypted = scheme == "https";
  has_password =
      !(part_of(parts.get(), CURLUPART_USER) + part_of(parts.get(), CURLUPART_PASSWORD)).empty();
  host = lower_case(part_of(parts.get(), CURLUPART_HOST));
  port = part_of(parts.get(), CURLUPART_PORT);
  path = part_of(parts.get(), CURLUPART_PATH);
  if (!path.ends_with('/')) path += '/';
}

std::string Address::origin() const {
  return fmt::format("{}://{}:{}", is_encrypted ? "https" : "http", host, port);
}

bool Address::is_localhost_name() const {
  const std::string dotted = '.' + host;
  return dotted.ends_with(".localhost") || dotted.ends_with(".localhost.");
}

bool Address::is_loopback() const {
  if (in_addr four{}; inet_pton(AF_INET, host.c_str(), &four) == 1) {
    return is_loopback_ipv4(four.s_addr);
  }
  in6_addr six{};
  if (host.starts_with('[') &&
      inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &six) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&six) || IN6_IS_ADDR_UNSPECIFIED(&six) ||
           (IN6_IS_ADDR_V4MAPPED(&six) && is_loopback_ipv4(six.s6_addr32[3]));
  }
  return is_localhost_name();
}

bool Address::is_under(const Address& base) const {
  return origin() == base.origin() && path.starts_with(base.path);
}

}  // namespace tuner::agent
