#pragma once

#include <memory>

#include "platform/files.hpp"

namespace tuner {

/// It ends with its process, however that ends.
class FileLock {
 public:
  /// Makes the file if need be. Null if another holds it. Throws InputError if it cannot be opened.
  static std::unique_ptr<FileLock> take(const Path& file);

  /// Asking takes no lock, so it never gets in a taker's way.
  static bool is_held(const Path& file);

  explicit FileLock(int descriptor) : descriptor_(descriptor) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int descriptor_;
};

}  // namespace tuner
