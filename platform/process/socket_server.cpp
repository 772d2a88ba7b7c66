#include "platform/process/socket_server.hpp"

namespace tuner {

SocketServer::SocketServer(std::function<void(const Channel&)> serve) : serve_(std::move(serve)) {
  acceptor_ = std::jthread([this] {
    while (auto channel = listener_.accept()) {
      std::jthread server([this, &client = *channel] {
        serve_(client);
        client.hang_up();
      });
      clients_.emplace_back(std::move(channel), std::move(server));
    }
  });
}

SocketServer::~SocketServer() { stop(); }

void SocketServer::stop() {
  listener_.hang_up();
  acceptor_ = {};
  for (const auto& [channel, server] : clients_) channel->hang_up();
  clients_.clear();
}

}  // namespace tuner
