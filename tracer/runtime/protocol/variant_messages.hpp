// Sends a variant over a channel as CBOR, whose strings can hold a cubin without escaping.
#pragma once

#include <optional>
#include <variant>

#include "platform/json.hpp"
#include "platform/process/channel.hpp"

namespace tuner::tracer {

template <class Message, std::size_t Index = 0>
Message read_alternative(std::size_t index, const Json& body) {
  if constexpr (Index + 1 < std::variant_size_v<Message>) {
    if (index != Index) return read_alternative<Message, Index + 1>(index, body);
  }
  return body.get<std::variant_alternative_t<Index, Message>>();
}

template <class Message>
void send_variant(const Channel& channel, const Message& message) {
  Bytes bytes;
  Json::to_cbor(Json::array({message.index(),
                             std::visit([](const auto& body) { return Json(body); }, message)}),
                bytes);
  channel.send(bytes);
}

template <class Message>
std::optional<Message> receive_variant(const Channel& channel) {
  const std::optional<Bytes> bytes = channel.receive();
  if (!bytes) return std::nullopt;
  const Json pair = Json::from_cbor(*bytes);
  return read_alternative<Message>(pair.at(0).get<std::size_t>(), pair.at(1));
}

}  // namespace tuner::tracer
