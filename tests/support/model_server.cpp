#include "tests/support/model_server.hpp"

#include <sys/socket.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <mutex>
#include <thread>

namespace tuner::test {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;

ScriptedResponse reply(const Json& message, const std::string& finish_reason) {
  const Json choice{{"index", 0}, {"message", message}, {"finish_reason", finish_reason}};
  return {200, dump({{"object", "chat.completion"}, {"choices", Json::array({choice})}})};
}

}  // namespace

ScriptedResponse calls(const std::vector<std::pair<std::string, Json>>& tools_and_arguments) {
  Json message{{"role", "assistant"}, {"content", nullptr}, {"reasoning", "thinking it over"}};
  for (const auto& [tool, arguments] : tools_and_arguments) {
    const std::string id = "call_" + std::to_string(message["tool_calls"].size());
    const Json function{{"name", tool}, {"arguments", dump(arguments)}};
    message["tool_calls"].push_back({{"id", id}, {"type", "function"}, {"function", function}});
  }
  return reply(message, "tool_calls");
}

ScriptedResponse says(const std::string& text) {
  return reply({{"role", "assistant"}, {"content", text}}, "stop");
}

struct ModelServer::State {
  asio::io_context context;
  asio::ip::tcp::acceptor acceptor{context, {asio::ip::address_v4::loopback(), 0}};
  std::vector<ScriptedResponse> script;
  std::mutex mutex;
  std::vector<HeardRequest> heard;
  std::jthread thread;

  ScriptedResponse hear(const http::request<http::string_body>& request) {
    const std::scoped_lock lock(mutex);
    heard.push_back({std::string(request.target()),
                     std::string(request[http::field::authorization]), request.body()});
    return heard.size() <= script.size() ? script[heard.size() - 1]
                                         : ScriptedResponse{400, "the script is over"};
  }

  void serve() {
    while (true) {
      boost::system::error_code error;
      asio::ip::tcp::socket socket = acceptor.accept(error);
      if (error) return;
      boost::beast::flat_buffer buffer;
      http::request<http::string_body> request;
      http::read(socket, buffer, request, error);
      if (error) continue;
      const ScriptedResponse next = hear(request);
      if (next.status == 0) continue;  // Hangs up without a word.
      http::response<http::string_body> response(static_cast<http::status>(next.status), 11,
                                                 next.body);
      response.keep_alive(false);
      response.prepare_payload();
      http::write(socket, response, error);
    }
  }
};

ModelServer::ModelServer(std::vector<ScriptedResponse> script) : state_(std::make_unique<State>()) {
  state_->script = std::move(script);
  state_->thread = std::jthread([this] { state_->serve(); });
}

ModelServer::~ModelServer() {
  shutdown(state_->acceptor.native_handle(), SHUT_RDWR);  // Ends the blocked accept.
  state_->thread = {};
}

std::string ModelServer::endpoint() const {
  return "http://127.0.0.1:" + std::to_string(state_->acceptor.local_endpoint().port()) + "/v1";
}

std::vector<HeardRequest> ModelServer::requests() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->heard;
}

}  // namespace tuner::test
