#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "platform/files.hpp"

namespace tuner {

/// Reads UTF-8, drops a byte-order mark, and makes every line end `\n`. Throws InputError for a
/// file with a zero byte, which binaries and UTF-16 have.
std::string read_text_file(const Path& path, std::size_t limit_bytes);

std::vector<std::string_view> split_lines(std::string_view text);

/// The result is never empty: text without the separator gives one part.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

std::string_view trim(std::string_view text);

std::string lower_case(std::string_view text);

/// Cuts the text to `limit` bytes at a character boundary, and appends how many were left out.
std::string clip(std::string_view text, std::size_t limit);

/// Replaces control characters other than `\n`, so that untrusted text cannot control a terminal.
std::string printable(std::string_view text);

/// "2026-01-31 23:59 UTC".
std::string utc_minute(std::time_t time);

/// "did you mean X?" if a choice is near `word`, else "choose from: A, B".
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

/// "1 warp", "4 warps".
std::string describe_count(std::integral auto count, std::string_view noun) {
  return std::to_string(count) + ' ' + std::string(noun) + (count == 1 ? "" : "s");
}

/// "512 B", "1.5 MiB".
std::string describe_bytes(std::uint64_t bytes);

/// Whether JSON text has no more than `deepest` arrays and objects open at once. nlohmann_json can
/// limit the depth only through a callback, with which it takes quadratic time on an array of
/// objects.
bool json_nests_within(std::string_view text, int deepest);

}  // namespace tuner
