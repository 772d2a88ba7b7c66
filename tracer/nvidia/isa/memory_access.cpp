#include "tracer/nvidia/isa/memory_access.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace tuner::tracer::nvidia {
namespace {

using enum Direction;
using Form = AccessShape::Form;

constexpr auto by_lanes = std::to_array<std::pair<std::string_view, Direction>>({
    {"LDG", load},
    {"LD", load},
    {"LDGSTS", load},
    {"STG", store},
    {"ST", store},
    {"ATOMG", atomic},
    {"ATOM", atomic},
    {"REDG", atomic},
    {"RED", atomic},
});

constexpr auto sizes = std::to_array<std::pair<std::string_view, std::uint32_t>>({
    {"U8", 1},
    {"S8", 1},
    {"U16", 2},
    {"S16", 2},
    {"64", 8},
    {"S64", 8},
    {"F64", 8},
    {"F32x2", 8},
    {"F16x4", 8},
    {"BF16x4", 8},
    {"128", 16},
    {"F32x4", 16},
    {"F16x8", 16},
    {"BF16x8", 16},
    {"256", 32},
});

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

/// Parses the first number in text such as "R12.64", "[UR4]" or "3D". Returns nullopt for "RZ".
std::optional<std::uint32_t> first_number(std::string_view text, int base = 10) {
  const std::size_t start = text.find_first_not_of(" [UR");
  std::uint32_t number = 0;
  if (start == std::string_view::npos ||
      std::from_chars(text.data() + start, text.data() + text.size(), number, base).ec !=
          std::errc()) {
    return std::nullopt;
  }
  return number;
}

void add_uniforms(MemoryAccess& access, std::uint32_t first, std::uint32_t count) {
  for (std::uint32_t word = 0; word < count; ++word) {
    access.uniform_registers.push_back(first + word);
  }
  access.shape.warp_words += count;
}

/// The global address is the last in brackets: `desc[UR4][R2.64+0x10]`, `[R0.U32+UR4+-0x8]`.
MemoryAccess lane_access(const Instruction& instruction, Direction direction) {
  MemoryAccess access;
  access.shape = {.direction = direction, .lane_bytes = 4};
  for (const std::string_view modifier : split_at(instruction.mnemonic, '.')) {
    for (const auto& [name, bytes] : sizes) {
      if (modifier == name) access.shape.lane_bytes = bytes;
    }
  }
  std::string_view address = instruction.operands;
  address.remove_prefix(address.rfind('[') + 1);
  for (const std::string_view term : split_at(address.substr(0, address.find(']')), '+')) {
    if (const std::size_t hex = term.find("0x"); hex != std::string_view::npos) {
      const auto size =
          static_cast<std::int32_t>(first_number(term.substr(hex + 2), 16).value_or(0));
      access.shape.offset_bytes = term.starts_with('-') ? -size : size;
    } else if (const auto number = first_number(term); number && term.starts_with('U')) {
      add_uniforms(access, *number, instruction.reads.uniform[*number + 1] ? 2 : 1);
    } else if (number) {
      access.lane_register = *number;
      const bool pair = !term.ends_with(".U32") && instruction.reads.general[*number + 1];
      access.shape.lane_words = pair ? 2 : 1;
    }
  }
  return access;
}

/// In `UTMALDG.3D [UR8], [UR4]`, UR4 holds the tensor map's address. The registers from UR8 on hold
/// a shared address, an mbarrier (loads only) and the coordinates.
std::optional<MemoryAccess> tensor_access(const Instruction& instruction, Direction direction) {
  const auto modifiers = split_at(instruction.mnemonic, '.');
  const auto operands = split_at(instruction.operands, ',');
  if (modifiers.size() < 2 || operands.size() < 2) return std::nullopt;
  const auto rank = first_number(modifiers[1]);
  const auto arguments = first_number(operands[0]);
  const auto map = first_number(operands[1]);
  if (!rank || *rank > 5 || !arguments || !map) return std::nullopt;
  MemoryAccess access;
  access.shape = {.form = Form::tensor, .direction = direction};
  add_uniforms(access, *map, 2);
  add_uniforms(access, *arguments + (direction == load ? 2 : 1), *rank);
  return access;
}

/// The operands of `UBLKCP.S.G [UR4], [UR6], UR8` are the destination, the source and the length.
std::optional<MemoryAccess> bulk_access(const Instruction& instruction, Direction direction) {
  const auto operands = split_at(instruction.operands, ',');
  if (operands.size() < 3) return std::nullopt;
  const auto address = first_number(operands[direction == load ? 1 : 0]);
  const auto length = first_number(operands[2]);
  if (!address || !length) return std::nullopt;
  MemoryAccess access;
  access.shape = {.form = Form::bulk, .direction = direction};
  add_uniforms(access, *address, 2);
  add_uniforms(access, *length, 1);
  return access;
}

}  // namespace

Registers MemoryAccess::inputs(const Instruction& instruction) const {
  Registers all;
  all.general = register_run(lane_register, shape.lane_words);
  for (const std::uint32_t number : uniform_registers) all.uniform.set(number);
  all.predicate.set(instruction.word.get(field::guard) % 8);
  return all;
}

std::optional<MemoryAccess> memory_access(const Instruction& instruction) {
  if (instruction.word.get(field::guard) == never_true) return std::nullopt;
  const std::string_view family = instruction.family();
  for (const auto& [name, direction] : by_lanes) {
    if (family == name) return lane_access(instruction, direction);
  }
  if (family == "UTMALDG") return tensor_access(instruction, load);
  if (family == "UTMASTG") return tensor_access(instruction, store);
  if (family == "UTMAREDG") return tensor_access(instruction, atomic);
  if (instruction.mnemonic.starts_with("UBLKCP.S.G")) return bulk_access(instruction, load);
  if (instruction.mnemonic.starts_with("UBLKCP.G.S")) return bulk_access(instruction, store);
  if (instruction.mnemonic.starts_with("UBLKRED.G.S")) return bulk_access(instruction, atomic);
  return std::nullopt;
}

}  // namespace tuner::tracer::nvidia
