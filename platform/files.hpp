#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace tuner {

using Path = std::filesystem::path;

/// Binary data. A string, so that files, hashes and SQLite all take it without a copy.
using Bytes = std::string;

/// Throws InputError if the path is no readable file, or holds more than `limit_bytes`.
Bytes read_file(const Path& path, std::size_t limit_bytes = std::size_t{1} << 30);

/// Replaces the file in one step, so a reader sees the old contents or the new, never a part.
void write_file(const Path& path, std::string_view contents);

/// Creates the folder and an empty file in it, which keeps a second writer out. Throws InputError
/// on failure. If the file exists, the message says that the folder already holds `contents`.
void claim_folder(const Path& folder, const Path& file_name, std::string_view contents);

/// A new private folder, removed with all that it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const Path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

/// Creates an empty file to reserve its name for the caller. Returns false if anything has that
/// name, even a dangling link. Throws std::filesystem::filesystem_error for other failures.
bool make_new_file(const Path& path);

/// Like `exists`, but false instead of an exception for a path that cannot be examined.
bool is_there(const Path& path);

}  // namespace tuner
