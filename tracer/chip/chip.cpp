#include "tracer/chip/chip.hpp"

#include <map>

#include "platform/json.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SmPlace, id, group, partition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Latency, near_cycles, far_cycles)
TUNER_VERSIONED_JSON(Chip, "chip's map", 1, gpu, card, sms, atomic, l2, memory, partition_mask)

std::vector<SmGroup> Chip::groups() const {
  constexpr std::uint32_t last = ~0U;
  std::map<std::pair<std::uint32_t, std::uint32_t>, SmGroup> sorted;
  for (const SmPlace& sm : sms) {
    const std::pair key(sm.group.value_or(last), sm.partition.value_or(last));
    sorted.try_emplace(key, SmGroup{sm.group, sm.partition, {}}).first->second.sms.push_back(sm.id);
  }
  std::vector<SmGroup> all;
  all.reserve(sorted.size());
  for (auto& [key, group] : sorted) all.push_back(std::move(group));
  return all;
}

}  // namespace tuner::tracer
