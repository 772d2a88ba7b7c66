// How a task launches the user's kernel.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace tuner::harness {

struct ShapeKey {
  std::string name;
  std::string type;
  bool is_built_in = false;  ///< Whether the kernel's body also uses the constant behind this key.

  bool operator==(const ShapeKey&) const = default;
};

using KeyValues = std::map<std::string, std::int64_t>;

/// Each string is a C++ expression that can use the keys as variables.
struct KernelLaunch {
  std::vector<ShapeKey> keys;
  std::array<std::string, 3> grid{"1", "1", "1"};
  std::array<std::string, 3> block{"1", "1", "1"};
  std::string shared_bytes = "0";
  std::map<std::string, std::string> scalars{};  ///< This and the next two use parameter names.
  std::set<std::string> null_pointers{};
  std::map<std::string, std::uint64_t> offset_bytes{};

  bool operator==(const KernelLaunch&) const = default;
};

/// A launch, with what else the user's file says about it.
struct FileLaunch {
  KernelLaunch launch;
  /// One entry per distinct set of sizes. Keys whose values are not in the file are left out.
  std::vector<KeyValues> sizes{{}};
  std::map<std::string, std::string> allocated_bytes{};
  std::string scope{};
  std::string text{};  ///< Empty if the file has no launch.
};

}  // namespace tuner::harness
