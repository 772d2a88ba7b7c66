// Sends a variant over a channel as CBOR. The parser reads a string byte by byte, which is too slow
// for a cubin, so long strings follow the message as raw bytes.
#pragma once

#include <optional>
#include <variant>

#include "platform/json.hpp"
#include "platform/process/channel.hpp"

namespace tuner::tracer {

void send_json(const Channel& channel, Json message);

/// Returns nothing once the other side has disconnected.
std::optional<Json> receive_json(const Channel& channel);

template <class Message, std::size_t Index = 0>
Message read_alternative(std::size_t index, const Json& body) {
  if constexpr (Index + 1 < std::variant_size_v<Message>) {
    if (index != Index) return read_alternative<Message, Index + 1>(index, body);
  }
  return body.get<std::variant_alternative_t<Index, Message>>();
}

template <class Message>
void send_variant(const Channel& channel, const Message& message) {
  send_json(channel,
            Json::array({message.index(),
                         std::visit([](const auto& body) { return Json(body); }, message)}));
}

template <class Message>
std::optional<Message> receive_variant(const Channel& channel) {
  const std::optional<Json> pair = receive_json(channel);
  if (!pair) return std::nullopt;
  return read_alternative<Message>(pair->at(0).get<std::size_t>(), pair->at(1));
}

}  // namespace tuner::tracer
