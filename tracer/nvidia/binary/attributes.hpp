// The records of a cubin's `.nv.info` sections. Their names are those that cuobjdump prints.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tracer/elf/elf.hpp"

namespace tuner::tracer::nvidia {

struct Attribute {
  static constexpr std::uint8_t most_threads = 0x05;
  static constexpr std::uint8_t required_threads = 0x10;
  static constexpr std::uint8_t register_count = 0x2f;
  static constexpr std::uint8_t indirect_branch_targets = 0x34;

  std::uint8_t id = 0;
  std::uint64_t payload_offset = 0;  ///< In the file.
  std::uint16_t payload_bytes = 0;
};

/// Empty if there is no such section.
std::vector<Attribute> read_attributes(const Elf& elf, std::string_view section_name);

/// Returns the file offsets of the 32-bit fields that hold a code offset, except the targets of
/// indirect branches. Returns nullopt if the attribute's layout is unknown.
std::optional<std::vector<std::uint64_t>> code_offset_fields(const Elf& elf,
                                                             const Attribute& attribute);

/// The file offsets of the fields that hold the code offsets of an indirect branch and its targets.
struct BranchFields {
  std::uint64_t branch = 0;
  std::vector<std::uint64_t> targets;
};

/// Empty for any attribute but `indirect_branch_targets`.
std::vector<BranchFields> branch_fields(const Elf& elf, const Attribute& attribute);

}  // namespace tuner::tracer::nvidia
