// Finds AMD's code objects in a file: one itself, clang's offload bundle, compressed or not, or a
// program, library or object file that holds bundles.
#pragma once

#include <functional>

#include "platform/files.hpp"

namespace tuner::tracer::amd {

/// The first bytes are enough.
bool is_bundle(std::string_view file);

bool holds_code_objects(const Bytes& file);

/// Throws InputError if the file is damaged.
void for_each_code_object(const Bytes& file, const std::function<void(std::string_view)>& visit);

}  // namespace tuner::tracer::amd
