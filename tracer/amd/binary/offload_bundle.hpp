// Finds the AMD code objects in a file. The file may be a code object, a clang offload bundle
// (compressed or not), or a program, library or object file that holds bundles.
#pragma once

#include <functional>

#include "platform/files.hpp"

namespace tuner::tracer::amd {

/// Needs only the first bytes of the file.
bool is_bundle(std::string_view file);

bool holds_code_objects(const Bytes& file);

/// Throws InputError if the file is damaged.
void for_each_code_object(const Bytes& file, const std::function<void(std::string_view)>& visit);

}  // namespace tuner::tracer::amd
