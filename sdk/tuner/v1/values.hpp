// The words that candidates and tasks share.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>

namespace tuner::inline v1 {

/// The type of a tensor's elements.
enum class DataType : std::uint8_t {
  bf16,
  fp16,
  fp32,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean
};

constexpr auto names(DataType /*tag*/) {
  return std::array{"bf16",  "fp16",  "fp32",   "int8",   "int16",  "int32",
                    "int64", "uint8", "uint16", "uint32", "uint64", "bool"};
}

constexpr std::uint64_t size_in_bytes(DataType type) {
  switch (type) {
    case DataType::int8:
    case DataType::uint8:
    case DataType::boolean:
      return 1;
    case DataType::bf16:
    case DataType::fp16:
    case DataType::int16:
    case DataType::uint16:
      return 2;
    case DataType::fp32:
    case DataType::int32:
    case DataType::uint32:
      return 4;
    case DataType::int64:
    case DataType::uint64:
      return 8;
  }
  return 0;
}

/// The rule for judging an output: reals are compared within a bound, and all others exactly.
constexpr bool is_real(DataType type) {
  return type == DataType::bf16 || type == DataType::fp16 || type == DataType::fp32;
}

constexpr bool is_signed_integer(DataType type) {
  return type >= DataType::int8 && type <= DataType::int64;
}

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
