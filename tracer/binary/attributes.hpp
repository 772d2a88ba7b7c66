// The records of a cubin's `.nv.info` sections. Their names are those that cuobjdump prints.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tracer/binary/elf.hpp"

namespace tuner::tracer {

struct Attribute {
  static constexpr std::uint8_t register_count = 0x2f;

  std::uint8_t id = 0;
  std::uint64_t payload_offset = 0;  ///< In the file.
  std::uint16_t payload_bytes = 0;
};

/// Empty if there is no such section.
std::vector<Attribute> read_attributes(const Elf& elf, std::string_view section_name);

/// The file offsets of the attribute's 32-bit code offsets; nothing if its layout is unknown.
std::optional<std::vector<std::uint64_t>> code_offset_fields(const Attribute& attribute);

}  // namespace tuner::tracer
