#pragma once

#include <memory>

#include "tracer/model/backend.hpp"

namespace tuner::tracer::nvidia {

/// Only `for_each_binary` works without nvdisasm.
std::unique_ptr<Backend> make_backend(Path nvdisasm);

}  // namespace tuner::tracer::nvidia
