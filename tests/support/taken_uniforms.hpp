#pragma once

#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::test {

/// The same kernels for sm_90, but each first writes all uniform registers except the lowest few.
tracer::nvidia::Cubin with_uniforms_taken(const tracer::nvidia::Cubin& cubin, std::uint32_t spared);

}  // namespace tuner::test
