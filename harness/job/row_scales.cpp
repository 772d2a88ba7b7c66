#include "harness/job/row_scales.hpp"

#include <algorithm>
#include <array>
#include <boost/math/distributions/chi_squared.hpp>
#include <cmath>

namespace tuner::harness {
namespace {

constexpr std::size_t longest_row = 4096;
/// A shorter run of zeros can occur by chance, for example after a ReLU.
constexpr std::size_t shortest_row_of_zeros = 64;

/// The mean square of `count` normal values falls below their variance by more than this factor
/// once in 10^9 rows.
double allowance_for_chance(std::size_t count) {
  static const auto table = [] {
    std::array<double, longest_row + 1> factors{};
    for (std::size_t index = 1; index < factors.size(); ++index) {
      const auto freedom = static_cast<double>(index);
      factors.at(index) = freedom / quantile(boost::math::chi_squared(freedom), 1e-9);
    }
    return factors;
  }();
  return count < table.size() ? table.at(count) : 1;
}

struct Squares {
  double mean = 0;
  std::size_t nonzero = 0;
};

Squares sum_squares(std::span<const float> row) {
  Squares squares;
  for (const double value : row) {
    if (!std::isfinite(value) || value == 0) continue;
    squares.mean += value * value;
    ++squares.nonzero;
  }
  squares.mean /= static_cast<double>(row.size());
  return squares;
}

void lower_to_pieces(std::span<const float> values, std::size_t length, std::span<float> scales) {
  for (std::size_t start = 0; start < values.size(); start += length) {
    const auto piece = values.subspan(start, std::min(length, values.size() - start));
    const Squares squares = sum_squares(piece);
    if (squares.nonzero == 0 && piece.size() < shortest_row_of_zeros) continue;
    const double scale = std::sqrt(squares.mean * allowance_for_chance(squares.nonzero));
    for (float& each : scales.subspan(start, piece.size())) {
      each = static_cast<float>(std::min<double>(each, scale));
    }
  }
}

}  // namespace

std::vector<float> estimate_row_scales(std::span<const float> values) {
  std::vector scales(values.size(), static_cast<float>(std::sqrt(sum_squares(values).mean)));
  for (std::size_t length = 2; length <= longest_row; ++length) {
    // `longest_row` is always tried, since a longer row (a vocabulary) may have no small divisor.
    if (values.size() % length == 0 || length == longest_row) {
      lower_to_pieces(values, length, scales);
    }
  }
  return scales;
}

}  // namespace tuner::harness
