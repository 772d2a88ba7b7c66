#include "tracer/runtime/protocol/serving.hpp"

#include "tracer/runtime/protocol/variant_messages.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateLaunch::Facts, peaks, occupancy, warps_to_hold,
                                   scratch_address, tensor_map_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateLaunch::Counters, words, touched)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateLaunch::Times, original_microseconds, microseconds)

namespace serving {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Restore, folder, capture, scratch_address, timeout_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Count, binary, words, with_maps, timeout_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Time, binary, timeout_seconds, must_restore)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReadDram, cupti, timeout_seconds, must_restore)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failed, reason, ends_process, new_process_may_succeed)

void send(const Channel& channel, const Message& message) { send_variant(channel, message); }

std::optional<Message> receive(const Channel& channel) { return receive_variant<Message>(channel); }

}  // namespace serving
}  // namespace tuner::tracer
