#pragma once

#include <filesystem>
#include <vector>

namespace tuner::landlock {

/// Each path stands for all that lies under it.
struct FileRules {
  std::vector<std::filesystem::path> readable;
  std::vector<std::filesystem::path> writable;
  /// Files can be opened, made and removed by name, but the folder cannot be listed.
  std::vector<std::filesystem::path> unlisted;
};

/// Landlock denies all other files to this process and its descendants. It also keeps them from
/// tracing any other process, and from its memory and environment in /proc.
void enforce(const FileRules& rules);

}  // namespace tuner::landlock
