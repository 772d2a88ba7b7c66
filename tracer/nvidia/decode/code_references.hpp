// Every place where a kernel's instructions name one another, those that look like plain data too.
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
    immediate,  ///< The offset into the section, as the number that a MOV loads.
  };
  /// Where it must point once code has been inserted in front of its target.
  enum class Aim : std::uint8_t {
    instruction,
    landing,   ///< Where jumps to the target go.
    follower,  ///< Straight after the instruction before the target: a call, or a BSYNC.
    section_start,
  };

  std::size_t holder = 0;
  Form form = Form::distance;
  std::size_t target = 0;
  Aim aim = Aim::landing;
};

struct CodeReferences {
  std::vector<CodeReference> references;
  /// The first instruction that is not understood. `references` is then incomplete.
  std::optional<std::size_t> obstacle;
};

/// `pointers` shows which return addresses are the loader's to fill in.
CodeReferences find_code_references(const Code& code, const std::vector<CodePointer>& pointers);

/// Whether it calls through pointers that are indices into a table in a constant bank.
bool uses_function_table(const Code& code);

}  // namespace tuner::tracer::nvidia
