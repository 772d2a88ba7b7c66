#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tuner {

/// SHA-256, in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

/// Reads it in pieces, so it may be larger than the memory. Throws InputError if it cannot be read.
std::string sha256_of_file(const std::filesystem::path& file);

/// Differs for any two lists that differ, also if their parts join to the same text.
std::string hash_of_parts(const std::vector<std::string>& parts);

}  // namespace tuner
