// The `ar` format of static libraries.
#pragma once

#include <string_view>
#include <vector>

namespace tuner::tracer {

bool is_archive(std::string_view file);

/// The contents of each member, the archive's own tables included. Throws InputError if it is
/// damaged.
std::vector<std::string_view> archive_members(std::string_view file);

}  // namespace tuner::tracer
