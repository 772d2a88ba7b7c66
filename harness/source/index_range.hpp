// Interval arithmetic on the values that an integer takes over all threads of a launch. Sizes and
// indices are assumed to be non-negative.
#pragma once

#include <cstdint>
#include <string_view>

#include "harness/source/polynomial.hpp"

namespace tuner::harness {

struct IndexRange {
  static IndexRange exactly(const Polynomial& value);
  /// Returns the multiples of `step` from 0 up to, but excluding, `end`.
  static IndexRange below(const Polynomial& end, std::int64_t step = 1);

  bool is_exact() const { return low == high; }
  bool is_dense() const { return count == high + 1; }

  Polynomial low;
  Polynomial high;
  std::optional<Polynomial> count{};  ///< The number of distinct values, if known.
  std::int64_t step = 1;              ///< Every value is a multiple of it.
  std::optional<Polynomial> pitch{};  ///< In `row * columns + column`, this is `columns`.
  /// Keys that the range assumes to be multiples of a block or tile size. A bounds check against
  /// such a key removes the assumption.
  std::set<std::string> rounded_up{};
  bool drops_remainder = false;  ///< Whether a size was divided and rounded down, as in `n / 4`.
};

/// `operation` is a C++ binary operator, `min` or `max`. Returns nullopt if the range is unknown.
std::optional<IndexRange> combine(std::string_view operation, const IndexRange& left,
                                  const IndexRange& right);

}  // namespace tuner::harness
