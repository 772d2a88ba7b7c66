// One decoded kernel of a code object, with its control flow and position-dependent addresses.
#pragma once

#include "tracer/amd/binary/code_object.hpp"
#include "tracer/amd/isa/instruction.hpp"
#include "tracer/model/control_flow.hpp"
#include "tracer/model/source_map.hpp"

namespace tuner::tracer::amd {

/// A PC-relative address: an `s_getpc_b64`, and the two instructions that add a literal offset.
struct RelativeAddress {
  std::size_t base = 0;
  std::size_t low = 0;
  std::size_t high = 0;
  std::int64_t target_offset = 0;   ///< From the kernel's start.
  std::optional<std::size_t> jump;  ///< The `s_setpc_b64`, if this is a long branch.
};

struct Body {
  /// Throws InputError, with the reason, for code that cannot be moved.
  Body(const CodeObject& object, Kernel chosen);

  std::uint32_t lanes() const { return kernel.descriptor.lanes(); }

  const Target& target;
  Kernel kernel;
  Bytes stub;  ///< The prologue that loads the arguments. Run or skipped, it leads to `code[0]`.
  Code code;
  std::vector<RelativeAddress> addresses;
  ControlFlow flow;
  /// For each instruction, the instruction before which its probes go: itself, or the start of the
  /// clause or `s_set_gpr_idx_on` region that contains it.
  std::vector<std::size_t> anchors;
};

/// Decodes the code after the kernel's stub. Offsets count from the kernel's start.
Code decode_kernel(const CodeObject& object, const Kernel& kernel);

Listing listing_of(const Code& code);

}  // namespace tuner::tracer::amd
