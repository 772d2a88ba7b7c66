#pragma once

#include "tracer/capture/capture_folder.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

/// Gives each of the capture's buffers the contents that it had before the launch.
void write_buffers(const CaptureFolder& folder, const Stream& stream);

}  // namespace tuner::tracer
