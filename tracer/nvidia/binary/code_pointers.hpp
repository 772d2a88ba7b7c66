// All that holds an offset into a kernel's code, other than its instructions and debug tables.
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
  /// What it names, which decides on which side of inserted code it must end up.
  enum class Kind : std::uint8_t {
    instruction,
    relocated_instruction,
    jump_target,
    boundary,  ///< The start or the end of a function.
    address,   ///< For the loader to fill in: a return address if it follows a call.
  };

  Kind kind = Kind::instruction;
  std::string_view holder;  ///< For messages: "an attribute".
  std::uint64_t field = 0;  ///< In the file.
  std::uint32_t field_bytes = 0;
  std::uint64_t offset = 0;  ///< In the kernel's section.
  std::uint64_t base = 0;    ///< The field holds the distance from this boundary.
};

struct CodePointers {
  std::vector<CodePointer> pointers;
  /// Names the first holder that is not understood. `pointers` is then incomplete.
  std::optional<std::string> obstacle;
};

/// Nothing but the code tells that a constant bank holds a table of functions, so the caller must
/// say whether the kernel calls through one.
CodePointers find_code_pointers(const Elf& elf, const Kernel& kernel, bool has_function_table);

/// An indirect branch and all its targets, as offsets into the kernel's section.
struct JumpTable {
  std::uint32_t branch = 0;
  std::vector<std::uint32_t> targets;
};

/// As the kernel's attributes list them.
std::vector<JumpTable> read_jump_tables(const Elf& elf, const Kernel& kernel);

}  // namespace tuner::tracer::nvidia
