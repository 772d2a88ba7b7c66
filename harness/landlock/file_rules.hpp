#pragma once

#include <filesystem>
#include <vector>

namespace tuner::landlock {

/// Each path covers everything beneath it.
struct FileRules {
  std::vector<std::filesystem::path> readable;
  std::vector<std::filesystem::path> writable;
  /// Files can be opened, made and removed by name, but the folder cannot be listed.
  std::vector<std::filesystem::path> unlisted;
};

/// Has Landlock deny all other files to this process and its descendants. Landlock also stops them
/// from tracing outside processes, and from reading their memory or environment in /proc.
void enforce(const FileRules& rules);

}  // namespace tuner::landlock
