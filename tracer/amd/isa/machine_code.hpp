// Decodes and assembles AMD machine code with LLVM. In a build without the AMD back end, `decode`
// and `assemble` throw Unavailable.
#pragma once

#include "tracer/amd/isa/instruction.hpp"
#include "tracer/amd/isa/target.hpp"

namespace tuner::tracer::amd {

constexpr const char* absence_notice =
    "this tuner was built without the AMD back end; build it with TUNER_AMD=1";

bool is_built_in();

/// Throws InputError if the bytes hold an invalid instruction.
Code decode(const Target& target, std::uint32_t lanes, std::string_view bytes);

/// Returns each line's encoding. Throws std::logic_error if the target has no such instruction.
std::vector<Bytes> assemble(const Target& target, std::uint32_t lanes,
                            const std::vector<std::string>& lines);

}  // namespace tuner::tracer::amd
