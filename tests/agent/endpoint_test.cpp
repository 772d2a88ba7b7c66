// Which key goes where. Nothing here opens a connection.
#include "agent/models/endpoint.hpp"

#include <map>

#include "agent/models/address.hpp"
#include "platform/errors.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using namespace agent;

Variables variables(std::map<std::string, std::string> more = {}) {
  more.insert(
      {{"OPENAI_API_KEY", "openai's"}, {"ANTHROPIC_API_KEY", "anthropic's"}, {"MINE", "mine"}});
  return [=](const std::string& name) { return more.contains(name) ? more.at(name) : ""; };
}

Endpoint named(const std::string& url) {
  Endpoint endpoint;
  endpoint.update({url, "MINE"});
  return endpoint;
}

TEST_CASE("every form of loopback is known, and nothing that only looks like one") {
  for (const std::string host :
       {"localhost", "LocalHost:80", "localhost.", "a.b.localhost", "127.0.0.1", "127.255.3.4:8000",
        "127.1", "2130706433", "0x7f.0.0.1", "0.0.0.0", "[::1]", "[0:0:0:0:0:0:0:1]:8000", "[::]",
        "[::ffff:127.0.0.2]", "[::ffff:7f00:1]", "me:pw@localhost"}) {
    INFO(host);
    CHECK(Address("http://" + host + "/v1").is_loopback());
  }
  for (const std::string host :
       {"localhost.example", "notlocalhost", "127.0.0.1.example", "128.0.0.1", "192.0.2.127",
        "[2001:db8::1]", "[::ffff:192.0.2.1]", "localhost@a.example", "a.example/@localhost",
        "a.example#.localhost", "a.example?.localhost"}) {
    INFO(host);
    CHECK_FALSE(Address("http://" + host + "/v1").is_loopback());
  }
  for (const char* url : {"", "localhost:8000", "ftp://localhost", "http://"}) {
    CHECK_THROWS_AS(Address(url), InputError);
  }
}

TEST_CASE("a vendor's key goes only to its address or under its base URL") {
  const Variables set = variables({{"OPENAI_BASE_URL", "https://gateway.example/team/"}});
  const auto key = [&](const char* url, Provider provider = Provider::chat) {
    return choose_key({url}, provider, set).value;
  };
  CHECK(key("https://api.openai.com/v1") == "openai's");
  CHECK(key("https://API.openai.com:443", Provider::responses) == "openai's");
  CHECK(key("https://api.anthropic.com/v1", Provider::anthropic) == "anthropic's");
  CHECK(key("https://api.anthropic.com/v1") == "anthropic's");
  CHECK(key("https://gateway.example/team/v1") == "openai's");
  CHECK(key("https://gateway.example/team/v1", Provider::anthropic).empty());
  for (const char* url : {"http://api.openai.com/v1", "https://api.openai.com:8443/v1",
                          "https://api.openai.com.example/v1",
                          "https://api.openai.com@a.example/v1", "https://gateway.example/teammate",
                          "https://gateway.example/team/../other", "http://localhost:8000/v1"}) {
    INFO(url);
    CHECK(key(url).empty());
  }
}

TEST_CASE("a named variable stays with the origin that it was named for") {
  Endpoint endpoint = named("https://a.example/v1");
  const auto key_after = [&](const Endpoint& given) {
    endpoint.update(given);
    return choose_key(endpoint, Provider::chat, variables()).value;
  };
  CHECK(key_after({"https://a.example:443/v2?version=1"}) == "mine");
  CHECK(key_after({"https://a.example:444/v1"}).empty());
  CHECK(key_after({"https://b.example/v1"}).empty());
  CHECK(key_after({"", "OPENAI_API_KEY"}) == "openai's");
  CHECK(key_after({"https://a.example/v1"}).empty());
}

TEST_CASE("no key or password goes to another machine in clear") {
  const auto choose = [](const Endpoint& endpoint) {
    return choose_key(endpoint, Provider::chat,
                      variables({{"OPENAI_BASE_URL", "http://base.example"}}));
  };
  CHECK_THROWS_WITH(choose(named("http://a.example/v1")),
                    has("MINE would go to a.example in clear"));
  CHECK_THROWS_WITH(choose({"http://base.example/v1"}), has("OPENAI_API_KEY would go"));
  CHECK_THROWS_WITH(choose({"http://me:hunter2@a.example"}), has("password") && !has("hunter2"));
  CHECK(choose({"http://a.example/v1"}).value.empty());
  CHECK(choose(named("http://[::1]:8000/v1")).value == "mine");
}

TEST_CASE("a vendor's base URL is its default address") {
  const Variables set = variables({{"OPENAI_BASE_URL", "https://a.example/openai/"},
                                   {"ANTHROPIC_BASE_URL", "https://a.example/anthropic"}});
  CHECK(default_url(Provider::responses, set) == "https://a.example/openai");
  CHECK(default_url(Provider::anthropic, set) == "https://a.example/anthropic/v1");
  CHECK(default_url(Provider::anthropic, variables()) == "https://api.anthropic.com/v1");
  CHECK(default_url(Provider::chat, variables()).empty());
}

}  // namespace
}  // namespace tuner::test
