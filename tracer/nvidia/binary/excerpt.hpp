// nvdisasm reads a whole cubin even when asked for one function, which takes a second for a
// thousand kernels.
#pragma once

#include <cstdint>
#include <set>

#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia {

/// Returns a copy, fit only for decoding, with no debug tables and only the functions with these
/// symbol indices. Sections and symbols keep their indices; other functions become external.
Cubin excerpt(const Cubin& cubin, const std::set<std::uint32_t>& functions);

}  // namespace tuner::tracer::nvidia
