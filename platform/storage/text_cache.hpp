#pragma once

#include <cstdint>
#include <optional>

#include "platform/files.hpp"

namespace tuner {

/// A folder of compressed texts, which any number of threads and processes may share. An entry that
/// is damaged, or cannot be read or written, only counts as missing.
class TextCache {
 public:
  TextCache(Path folder, std::uint64_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  /// `key` must be fit for a file's name.
  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, std::string_view text) const;

  /// Removes the entries that were used longest ago, until the rest fit in the limit.
  void trim() const;

 private:
  Path folder_;
  std::uint64_t most_bytes_;
};

}  // namespace tuner
