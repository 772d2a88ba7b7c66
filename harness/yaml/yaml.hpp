// Parses YAML into a tree with line numbers. Size limits keep a hostile file cheap to reject.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::harness {

constexpr std::size_t yaml_limit_bytes = std::size_t{256} * 1024;
constexpr std::size_t yaml_limit_depth = 16;
constexpr std::size_t yaml_limit_values = 20'000;  ///< Counted with every alias expanded.

struct YamlNode {
  enum class Kind : std::uint8_t { nothing, scalar, list, map };

  Kind kind = Kind::nothing;
  int line = 1;     ///< For a map entry, the line of its key.
  std::string key;  ///< Set if the node is a map entry.
  std::string text;
  /// "int" for the tag `!!int`, or "str" for quotes and blocks. If empty, the type is inferred.
  std::string type;
  /// Whether the node (or its key) starts with a digit right after a digit and a comma: `1,024`.
  bool follows_digit_and_comma = false;
  std::vector<YamlNode> children;
};

/// Throws InputError with file, line and the likely fix.
YamlNode read_yaml(const Path& file);

[[noreturn]] void fail_at(const Path& file, int line, const std::string& problem);

}  // namespace tuner::harness
