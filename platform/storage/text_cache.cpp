#include "platform/storage/text_cache.hpp"

#include <algorithm>
#include <tuple>
#include <vector>

#include "platform/compression.hpp"
#include "platform/hash.hpp"

namespace tuner {
namespace {

/// It covers the key too, so an entry under another name counts as damaged.
std::string entry_checksum(const std::string& key, std::string_view packed) {
  return hash_of_parts({key, sha256(packed)});
}

}  // namespace

std::optional<std::string> TextCache::find(const std::string& key) const {
  constexpr std::size_t checksum_bytes = 64;
  try {
    const Bytes entry = read_file(folder_ / key);
    if (entry.size() < checksum_bytes) return std::nullopt;
    const std::string_view packed = std::string_view(entry).substr(checksum_bytes);
    if (!entry.starts_with(entry_checksum(key, packed))) return std::nullopt;
    std::error_code read_only;
    last_write_time(folder_ / key, std::filesystem::file_time_type::clock::now(), read_only);
    return decompress(packed);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void TextCache::store(const std::string& key, std::string_view text) const {
  try {
    // The texts may tell of the user's own code.
    if (create_directories(folder_)) permissions(folder_, std::filesystem::perms::owner_all);
    const Bytes packed = compress(text);
    write_file(folder_ / key, entry_checksum(key, packed) + packed);
  } catch (const std::runtime_error&) {
    return;
  }
}

void TextCache::trim() const {
  std::vector<std::tuple<std::filesystem::file_time_type, std::uint64_t, Path>> entries;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder_, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    std::error_code gone;
    const std::uint64_t bytes = entry->file_size(gone);
    if (!gone) entries.emplace_back(entry->last_write_time(gone), bytes, entry->path());
  }
  std::ranges::sort(entries, std::greater());
  std::uint64_t total_bytes = 0;
  for (const auto& [time, bytes, file] : entries) {
    total_bytes += bytes;
    if (total_bytes > most_bytes_) remove(file, failure);
  }
}

}  // namespace tuner
