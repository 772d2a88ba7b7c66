// The words that candidates and tasks share.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>

namespace tuner::inline v1 {

enum class DataType : std::uint8_t { bf16, fp16, fp32 };

constexpr auto names(DataType /*tag*/) { return std::array{"bf16", "fp16", "fp32"}; }

constexpr std::uint64_t size_in_bytes(DataType type) { return type == DataType::fp32 ? 4 : 2; }

/// Whole numbers by name, as the task file gives them; `true` is 1 and `false` is 0.
struct Values {
  std::map<std::string, std::int64_t> by_name;

  std::int64_t operator[](const std::string& name) const {
    const auto found = by_name.find(name);
    if (found == by_name.end()) throw std::out_of_range("the task gives no value named " + name);
    return found->second;
  }
};

using Shape = Values;
using Knobs = Values;

}  // namespace tuner::inline v1
