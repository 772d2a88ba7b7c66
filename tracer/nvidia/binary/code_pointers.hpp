// Finds the fields that hold an offset into a kernel's code, outside instructions and debug tables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracer/elf/elf.hpp"
#include "tracer/nvidia/binary/kernel.hpp"

namespace tuner::tracer::nvidia {

struct CodePointer {
  /// The kind of target decides whether the pointer ends up before or after code inserted there.
  enum class Kind : std::uint8_t {
    instruction,
    relocated_instruction,
    jump_target,
    boundary,  ///< The start or the end of a function.
    address,   ///< An address that the loader fills in; a return address if it follows a call.
  };

  Kind kind = Kind::instruction;
  std::string_view holder;  ///< For messages: "an attribute".
  std::uint64_t field = 0;  ///< The field's file offset.
  std::uint32_t field_bytes = 0;
  std::uint64_t offset = 0;  ///< The target's offset in the kernel's section.
  std::uint64_t base = 0;    ///< The field holds `offset - base`.
};

struct CodePointers {
  std::vector<CodePointer> pointers;
  /// Describes the first structure that is not understood. If set, `pointers` is incomplete.
  std::optional<std::string> obstacle;
};

/// Only the code reveals that a constant bank holds a function table, so the caller must say
/// whether the kernel calls through such a table.
CodePointers find_code_pointers(const Elf& elf, const Kernel& kernel, bool has_function_table);

/// An indirect branch and all its targets, as offsets into the kernel's section.
struct JumpTable {
  std::uint32_t branch = 0;
  std::vector<std::uint32_t> targets;
};

/// Reads the jump tables that the kernel's attributes list.
std::vector<JumpTable> read_jump_tables(const Elf& elf, const Kernel& kernel);

}  // namespace tuner::tracer::nvidia
