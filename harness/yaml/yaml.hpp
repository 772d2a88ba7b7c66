// YAML as a tree that knows its lines, within limits that keep a hostile file cheap to refuse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::harness {

constexpr std::size_t yaml_limit_bytes = std::size_t{256} * 1024;
constexpr std::size_t yaml_limit_depth = 16;
constexpr std::size_t yaml_limit_values = 20'000;  ///< With every alias expanded.

struct YamlNode {
  enum class Kind : std::uint8_t { nothing, scalar, list, map };

  Kind kind = Kind::nothing;
  int line = 1;     ///< In a map, that of the key.
  std::string key;  ///< Under which it stands in a map.
  std::string text;
  /// "int" for the tag `!!int`, and "str" for quotes and blocks. If empty, the text decides.
  std::string type;
  /// It, or its key, starts with a digit and follows a digit and a comma with no space: `1,024`.
  bool follows_digit_and_comma = false;
  std::vector<YamlNode> children;
};

/// Throws InputError with file, line and the likely fix.
YamlNode read_yaml(const Path& file);

[[noreturn]] void fail_at(const Path& file, int line, const std::string& problem);

}  // namespace tuner::harness
