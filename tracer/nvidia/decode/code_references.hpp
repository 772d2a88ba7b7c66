// Finds every instruction that refers to another, including immediates that look like plain data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracer/nvidia/binary/code_pointers.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

struct CodeReference {
  enum class Form : std::uint8_t {
    distance,   ///< See code_offsets.hpp.
    immediate,  ///< An offset into the section, loaded as a MOV's immediate.
  };
  /// Where the reference must point after code is inserted in front of its target.
  enum class Anchor : std::uint8_t {
    instruction,
    landing,   ///< Where jumps to the target go.
    follower,  ///< Directly after the target's predecessor, which is a call or a BSYNC.
    section_start,
  };

  std::size_t holder = 0;
  Form form = Form::distance;
  std::size_t target = 0;
  Anchor anchor = Anchor::landing;
};

struct CodeReferences {
  std::vector<CodeReference> references;
  /// The first instruction that is not understood. `references` is then incomplete.
  std::optional<std::size_t> obstacle;
};

/// `pointers` shows which return addresses the loader fills in.
CodeReferences find_code_references(const Code& code, const std::vector<CodePointer>& pointers);

/// Whether the code calls through function pointers that index a table in a constant bank.
bool uses_function_table(const Code& code);

}  // namespace tuner::tracer::nvidia
