// Reads what `nvdisasm -c -hex -lrm narrow` prints. Its life-range table is the source of each
// instruction's reads and writes, since the operand text hides widths: an HGMMA names one of its 64
// registers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

using CodeBySection = std::map<std::string, Code, std::less<>>;

/// Throws InputError if the listing has another shape.
CodeBySection parse_listing(std::string_view listing, std::uint32_t sm_version);

}  // namespace tuner::tracer::nvidia
