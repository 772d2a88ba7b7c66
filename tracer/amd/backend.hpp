#pragma once

#include <memory>

#include "tracer/model/backend.hpp"

namespace tuner::tracer::amd {

/// In a build without LLVM, every method that decodes instructions throws Unavailable.
std::unique_ptr<Backend> make_backend();

}  // namespace tuner::tracer::amd
