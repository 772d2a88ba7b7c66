#include "tracer/runtime/protocol/variant_messages.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t longest_inline_string_bytes = 4096;

/// Both sides see the values in one order, since an object's keys are sorted.
std::vector<Json*> leaves_of(Json& root) {
  std::vector<Json*> leaves;
  for (std::vector unvisited{&root}; !unvisited.empty();) {
    Json* value = unvisited.back();
    unvisited.pop_back();
    if (!value->is_structured()) {
      leaves.push_back(value);
      continue;
    }
    for (Json& member : *value) unvisited.push_back(&member);
  }
  return leaves;
}

}  // namespace

void send_json(const Channel& channel, Json message) {
  std::vector<Bytes> long_strings;
  for (Json* leaf : leaves_of(message)) {
    auto* text = leaf->get_ptr<std::string*>();
    if (text == nullptr || text->size() <= longest_inline_string_bytes) continue;
    long_strings.push_back(std::move(*text));
    *leaf = Json::binary({});
  }
  Bytes bytes;
  Json::to_cbor(message, bytes);
  channel.send(bytes);
  for (const Bytes& text : long_strings) channel.send(text);
}

std::optional<Json> receive_json(const Channel& channel) {
  const std::optional<Bytes> bytes = channel.receive();
  if (!bytes) return std::nullopt;
  Json message = Json::from_cbor(*bytes);
  for (Json* leaf : leaves_of(message)) {
    if (!leaf->is_binary()) continue;
    std::optional<Bytes> text = channel.receive();
    if (!text) return std::nullopt;
    *leaf = *std::move(text);
  }
  return std::make_optional(std::move(message));
}

}  // namespace tuner::tracer
