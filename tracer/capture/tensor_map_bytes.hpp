#pragma once

#include "tracer/capture/capture.hpp"

namespace tuner::tracer {

/// The size of the distinct tensors that the tensor maps among the launch's arguments describe.
std::uint64_t tensor_map_bytes(const Capture& capture);

}  // namespace tuner::tracer
