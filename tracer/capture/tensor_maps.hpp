#pragma once

#include "tracer/capture/capture.hpp"
#include "tracer/metrics/tensor_map_sizes.hpp"

namespace tuner::tracer {

TensorMapSizes measure_tensor_maps(const Capture& capture);

}  // namespace tuner::tracer
