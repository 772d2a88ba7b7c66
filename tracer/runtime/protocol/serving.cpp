#include "tracer/runtime/protocol/serving.hpp"

#include "tracer/runtime/protocol/ring_json.hpp"
#include "tracer/runtime/protocol/variant_messages.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorMapSizes, bytes, row_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateLaunch::Facts, peaks, occupancy, warps_to_hold,
                                   scratch_address, tensor_maps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateLaunch::Times, original_microseconds, microseconds)

// There can be millions of words, so they travel as one string.
// NOLINTBEGIN(misc-use-internal-linkage): nlohmann_json finds these by their arguments.
void to_json(Json& json, const PrivateLaunch::Counters& value) {
  TUNER_WRITE(touched);
  json["words"] =
      Bytes(reinterpret_cast<const char*>(value.words.data()), std::span(value.words).size_bytes());
}

void from_json(const Json& json, PrivateLaunch::Counters& value) {
  TUNER_READ(touched);
  const auto& bytes = json.at("words").get_ref<const Bytes&>();
  value.words.resize(bytes.size() / sizeof(std::uint32_t));
  bytes.copy(reinterpret_cast<char*>(value.words.data()), std::span(value.words).size_bytes());
}
// NOLINTEND(misc-use-internal-linkage)

namespace serving {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Restore, folder, capture, scratch_address, timeout_seconds,
                                   bytes_in_chunk)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Count, binary, words, with_maps, timeout_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Time, binary, timeout_seconds, must_restore, is_brief)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reserve, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reserved, address)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, binary, rings, timeout_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReadRecords, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Records, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReadDram, cupti, timeout_seconds, must_restore)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failed, reason, ends_process, new_process_may_succeed)

void send(const Channel& channel, const Message& message) { send_variant(channel, message); }

std::optional<Message> receive(const Channel& channel) { return receive_variant<Message>(channel); }

}  // namespace serving
}  // namespace tuner::tracer
