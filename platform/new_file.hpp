#pragma once

#include "platform/files.hpp"

namespace tuner {

/// Makes an empty file, so that the name is the caller's to replace. Returns false if anything has
/// that name, even a dangling link. Throws std::filesystem::filesystem_error for other failures.
bool make_new_file(const Path& path);

}  // namespace tuner
