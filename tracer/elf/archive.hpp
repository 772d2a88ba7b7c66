// The `ar` format of static libraries.
#pragma once

#include <string_view>
#include <vector>

namespace tuner::tracer {

bool is_archive(std::string_view file);

/// Returns the contents of each member, including the archive's own tables. Throws InputError if
/// the archive is damaged.
std::vector<std::string_view> archive_members(std::string_view file);

}  // namespace tuner::tracer
