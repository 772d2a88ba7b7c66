// How wrong an output is, and how wrong it may be. A real's error is its distance from the right
// value, over that value's size plus the root mean square of its row. An integer must be exact.
#pragma once

#include <optional>
#include <string>

#include "harness/task/method.hpp"
#include "platform/files.hpp"

namespace tuner::harness {

struct Accuracy {
  double worst_error = 0;
  std::optional<std::string> complaint;  ///< Where and by how much, if beyond the bound.
};

struct Mismatch {
  std::string tensor;
  std::uint64_t wrong_elements = 0;
  std::uint64_t elements = 0;
  std::string place;  ///< Of the worst, as are the next three.
  double found = 0;
  double wanted = 0;
  double error = 0;
  double bound = 0;
};

struct IntegerMismatch {
  std::string tensor;
  DataType type = DataType::int32;
  std::uint64_t wrong_elements = 0;
  std::uint64_t elements = 0;
  std::string place;  ///< Of the last, as are the next two.
  std::uint64_t found_bits = 0;
  std::uint64_t wanted_bits = 0;
};

std::string describe(const Mismatch& mismatch);
std::string describe(const IntegerMismatch& mismatch);

/// The tolerance, or less where the reference shows that less is enough.
double error_bound(double tolerance, const Method& method, DataType type, double reference_error);

/// For outputs that a program wrote, which does not say how long their rows are.
Accuracy compare_values(const Bytes& actual, const Bytes& expected, DataType type, double bound);

}  // namespace tuner::harness
