#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tuner {

/// SHA-256, in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

/// Streams the file, which may be larger than memory. Throws InputError if it cannot be read.
std::string sha256_of_file(const std::filesystem::path& file);

/// Different lists get different hashes, even if their parts concatenate to the same text.
std::string hash_of_parts(const std::vector<std::string>& parts);

}  // namespace tuner
