#include "harness/job/accuracy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "harness/job/row_scales.hpp"
#include "harness/task/float_types.hpp"
#include "tracer/capture/elements.hpp"

namespace tuner::harness {
namespace {

double least_bound(DataType type) { return is_real(type) ? float_type(type).least_bound : 0; }

float value_at(std::string_view bytes, DataType type, std::size_t index) {
  return read_real(float_type(type).on_host, bytes.substr(index * size_in_bytes(type)));
}

std::string integer_text(DataType type, std::uint64_t bits) {
  const std::uint64_t unused = 64 - 8 * size_in_bytes(type);
  return is_signed_integer(type)
             ? std::to_string(static_cast<std::int64_t>(bits << unused) >> unused)
             : std::to_string(bits);
}

Accuracy compare_integers(const Bytes& actual, const Bytes& expected, DataType type) {
  const std::size_t step = size_in_bytes(type);
  IntegerMismatch last{
      .tensor = "the output", .type = type, .elements = expected.size() / step, .place = ""};
  std::size_t last_index = 0;
  for (std::size_t index = 0; index < last.elements; ++index) {
    if (std::memcmp(&actual[index * step], &expected[index * step], step) == 0) continue;
    ++last.wrong_elements;
    last_index = index;
  }
  if (last.wrong_elements == 0) return {};
  last.place = fmt::format("at {}", last_index);
  std::memcpy(&last.found_bits, &actual[last_index * step], step);
  std::memcpy(&last.wanted_bits, &expected[last_index * step], step);
  return {std::numeric_limits<double>::infinity(), describe(last)};
}

}  // namespace

std::string describe(const IntegerMismatch& mismatch) {
  return fmt::format(
      "{} of {} elements of {} are wrong or never written. The last, {}, is {} and should be "
      "exactly {}",
      mismatch.wrong_elements, mismatch.elements, mismatch.tensor, mismatch.place,
      integer_text(mismatch.type, mismatch.found_bits),
      integer_text(mismatch.type, mismatch.wanted_bits));
}

std::string describe(const Mismatch& mismatch) {
  return fmt::format(
      "{} of {} elements of {} are wrong. The worst, {}, is {} and should be {:.6g} (error {:.3g}, "
      "tolerance {:.3g})",
      mismatch.wrong_elements, mismatch.elements, mismatch.tensor, mismatch.place,
      std::isnan(mismatch.found) ? "NaN or never written" : fmt::format("{:.6g}", mismatch.found),
      mismatch.wanted, mismatch.error, mismatch.bound);
}

double error_bound(double tolerance, const Method& method, DataType type, double reference_error) {
  if (method.reference_error_factor == 0) return tolerance;
  return std::min(tolerance,
                  std::max(method.reference_error_factor * reference_error, least_bound(type)));
}

Accuracy compare_values(const Bytes& actual, const Bytes& expected, DataType type, double bound) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) {
    return {infinity, fmt::format("its output has {} bytes, and should have {}", actual.size(),
                                  expected.size())};
  }
  if (!is_real(type)) return compare_integers(actual, expected, type);
  const std::size_t count = expected.size() / size_in_bytes(type);
  std::vector<float> right(count);
  for (std::size_t index = 0; index < count; ++index) {
    right[index] = value_at(expected, type, index);
  }
  const std::vector<float> row_scales = estimate_row_scales(right);

  Mismatch worst{.tensor = "the output", .elements = count, .place = "", .bound = bound};
  std::size_t worst_index = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const double found = value_at(actual, type, index);
    const double wanted = right[index];
    if (found == wanted) continue;
    double error = std::abs(found - wanted) / (std::abs(wanted) + row_scales[index]);
    if (std::isnan(error)) error = infinity;
    if (error > bound) ++worst.wrong_elements;
    if (error <= worst.error) continue;
    std::tie(worst_index, worst.found, worst.wanted, worst.error) =
        std::tie(index, found, wanted, error);
  }
  worst.place = fmt::format("at {}", worst_index);
  return {worst.error, worst.wrong_elements == 0 ? std::nullopt : std::optional(describe(worst))};
}

}  // namespace tuner::harness
