#include "platform/errors.hpp"
#include "tracer/amd/isa/machine_code.hpp"

namespace tuner::tracer::amd {
bool is_built_in() { return false; }

Code decode(const Target& /*target*/, std::uint32_t /*lanes*/, std::string_view /*bytes*/) {
  throw Unavailable(absence_notice);
}

std::vector<Bytes> assemble(const Target& /*target*/, std::uint32_t /*lanes*/,
                            const std::vector<std::string>& /*lines*/) {
  throw Unavailable(absence_notice);
}

}  // namespace tuner::tracer::amd
