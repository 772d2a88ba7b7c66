#include <cstring>

#include "tests/amd/interpreter/wave.hpp"

namespace tuner::test::amd {
namespace {

std::uint32_t word_at(const char* place) {
  std::uint32_t value = 0;
  std::memcpy(&value, place, sizeof(value));
  return value;
}

std::uint64_t offset_of(const Step& step, std::string_view name = "offset") {
  return static_cast<std::uint64_t>(step.instruction.modifier(name));
}

void load_scalars(Wave& wave, const Step& step) {
  std::uint64_t address =
      wave.read(step.operands[1]) + wave.read(step.operands[2]) + offset_of(step);
  for (const std::uint32_t place : step.operands[0].places) {
    wave.arriving[place] = word_at(wave.device.memory.reach(address, 4));
    address += 4;
  }
}

void access_global(Wave& wave, const Step& step, std::uint32_t lane) {
  const bool loads = step.name.starts_with("global_load");
  std::uint64_t address = wave.read(step.operands[loads ? 1 : 0], lane) +
                          wave.read(step.operands.at(2)) + offset_of(step);
  for (const std::uint32_t place : step.operands[loads ? 0 : 1].places) {
    char* memory = wave.device.memory.reach(address, 4);
    std::uint32_t& own = wave.word(place, lane);
    if (loads) {
      own = word_at(memory);
    } else {
      const std::uint32_t value =
          own + (step.name.starts_with("global_atomic") ? word_at(memory) : 0);
      std::memcpy(memory, &value, sizeof(value));
    }
    address += 4;
  }
}

/// What lies beyond a buffer's size reads as 0.
void load_from_buffer(Wave& wave, const Step& step, std::uint32_t lane) {
  const Operand& buffer = step.operands[2];
  const std::uint64_t offset =
      wave.read(step.operands[1], lane) + wave.read(step.operands[3]) + offset_of(step);
  const std::uint64_t address = wave.read(buffer) % (std::uint64_t{1} << 48) + offset;
  const bool is_inside = offset < wave.word(buffer.places.at(2));
  wave.write(step.operands[0], is_inside ? word_at(wave.device.memory.reach(address, 4)) : 0, lane);
}

void access_shared(Wave& wave, const Step& step, std::uint32_t lane) {
  const bool reads = step.name == "ds_read_b32";
  const std::uint64_t address = wave.read(step.operands[reads ? 1 : 0], lane) + offset_of(step);
  if (address + 4 > wave.shared.size()) throw Fault("it reaches beyond the block's LDS");
  std::uint32_t& own = wave.word(step.operands[reads ? 0 : 1].places.at(0), lane);
  if (reads) {
    own = word_at(&wave.shared[address]);
  } else {
    std::memcpy(&wave.shared[address], &own, sizeof(own));
  }
}

}  // namespace

bool run_access(Wave& wave, const Step& step) {
  static const std::map<std::string, void (*)(Wave&, const Step&, std::uint32_t)> by_lane{
      {"global_load_dword", access_global},    {"global_load_b32", access_global},
      {"global_store_dword", access_global},   {"global_store_b32", access_global},
      {"global_atomic_add", access_global},    {"global_atomic_add_u32", access_global},
      {"buffer_load_dword", load_from_buffer}, {"buffer_load_b32", load_from_buffer},
      {"ds_read_b32", access_shared},          {"ds_write_b32", access_shared}};
  if (step.name.starts_with("s_load")) {
    load_scalars(wave, step);
    return true;
  }
  const auto found = by_lane.find(step.name);
  if (found == by_lane.end()) return false;
  for (const std::uint32_t lane : wave.active_lanes()) found->second(wave, step, lane);
  return true;
}

}  // namespace tuner::test::amd
