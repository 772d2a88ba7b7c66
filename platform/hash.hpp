#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tuner {

/// SHA-256, in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

/// Differs for any two lists that differ, also if their parts join to the same text.
std::string hash_of_parts(const std::vector<std::string>& parts);

}  // namespace tuner
