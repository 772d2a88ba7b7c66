#include "harness/gpus/chip_maps.hpp"

#include "platform/hash.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"

namespace tuner::harness {
namespace {

/// The key includes the driver, because another driver may number the SMs differently.
Path cache_file(const Gpu& gpu) {
  return installation::cache() / "chips" / (hash_of_parts({gpu.card, gpu.driver}) + ".json");
}

}  // namespace

std::optional<tracer::Chip> cached_chip(const Gpu& gpu) {
  try {
    return parse_json(read_file(cache_file(gpu))).get<tracer::Chip>();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

tracer::Chip measure_chip(const LocalGpu& gpu) {
  const tracer::Chip chip = map_chip(gpu.survey());
  create_directories(cache_file(gpu.gpu).parent_path());
  write_file(cache_file(gpu.gpu), dump(chip));
  return chip;
}

std::optional<tracer::Chip> find_chip(const LocalGpu& gpu) {
  if (gpu.gpu.card.empty()) return std::nullopt;
  if (auto chip = cached_chip(gpu.gpu)) return chip;
  try {
    return measure_chip(gpu);
  } catch (const Unavailable&) {
    return std::nullopt;
  }
}

ChipMap map_for_kernels(const tracer::Chip& chip) {
  std::uint32_t known_groups = 0;
  for (const tracer::SmPlace& sm : chip.sms) {
    if (sm.group) known_groups = std::max(known_groups, *sm.group + 1);
  }
  ChipMap map{.partition_mask = chip.partition_mask.value_or(0)};
  for (const tracer::SmPlace& sm : chip.sms) {
    if (sm.id >= ChipMap::most_sms) return {};
    map.group[sm.id] = static_cast<std::uint8_t>(sm.group.value_or(known_groups));
    map.partition[sm.id] = static_cast<std::uint8_t>(sm.partition.value_or(0));
    map.groups = std::max(map.groups, map.group[sm.id] + 1U);
    map.partitions = std::max(map.partitions, map.partition[sm.id] + 1U);
  }
  return map;
}

}  // namespace tuner::harness
