// The values that an integer takes over all threads of a launch, and arithmetic on those. Sizes and
// indices are taken not to be negative.
#pragma once

#include <cstdint>
#include <string_view>

#include "harness/source/polynomial.hpp"

namespace tuner::harness {

struct IndexRange {
  static IndexRange exactly(const Polynomial& value);
  /// From 0 up to `end`, in steps.
  static IndexRange below(const Polynomial& end, std::int64_t step = 1);

  bool is_exact() const { return low == high; }
  bool is_dense() const { return count == high + 1; }

  Polynomial low;
  Polynomial high;
  std::optional<Polynomial> count{};  ///< Of different values, if that can be told.
  std::int64_t step = 1;              ///< Every value is a multiple of it.
  std::optional<Polynomial> pitch{};  ///< In `row * columns + column`, it is `columns`.
  /// Keys that it takes to be multiples of a block's or a tile's size. A comparison with such a key
  /// makes up for that.
  std::set<std::string> rounded_up{};
  bool drops_remainder = false;  ///< Of a size, as `n / 4` does.
};

/// Nothing if it cannot be told. `operation` is a binary operator of C++, `min` or `max`.
std::optional<IndexRange> combine(std::string_view operation, const IndexRange& left,
                                  const IndexRange& right);

}  // namespace tuner::harness
