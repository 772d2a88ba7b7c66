#include "harness/source/index_range.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tuner::harness {
namespace {

using Result = std::optional<IndexRange>;

constexpr double largest_step = 1 << 30;

std::optional<double> constant_of(const IndexRange& range) {
  return range.is_exact() ? range.low.constant() : std::nullopt;
}

Result add(const IndexRange& left, const IndexRange& right, bool subtracts) {
  IndexRange sum = subtracts ? IndexRange{left.low - right.high, left.high - right.low}
                             : IndexRange{left.low + right.low, left.high + right.high};
  if (left.count && right.count) sum.count = *left.count * *right.count;
  sum.step = std::gcd(left.step, right.step);
  const bool left_is_inner =
      !right.pitch || (left.pitch && left.pitch->degree() < right.pitch->degree());
  sum.pitch = left_is_inner ? left.pitch : right.pitch;
  return sum;
}

Result multiply(const IndexRange& left, const IndexRange& right) {
  if (left.is_exact() && !right.is_exact()) return multiply(right, left);
  IndexRange product{left.low * right.low, left.high * right.high};
  if (!right.is_exact()) return product;
  product.count = left.count;
  product.step =
      std::abs(static_cast<double>(left.step) * static_cast<double>(right.step)) < largest_step
          ? left.step * right.step
          : 1;
  if (!left.is_exact()) product.pitch = left.pitch && constant_of(right) ? left.pitch : right.low;
  if (constant_of(right) < 0.0 && constant_of(right)) std::swap(product.low, product.high);
  return product;
}

/// Rounds down, assuming that the terms that grow with the keys divide evenly.
Polynomial floor_of(const Polynomial& quotient) {
  Polynomial whole;
  double rest = 0;
  for (const auto& [powers, factor] : quotient.terms()) {
    if (std::ranges::any_of(powers, [](const auto& each) { return each.second > 0; })) {
      whole = whole + Polynomial(powers, factor);
    } else {
      rest += powers.empty() ? factor : std::copysign(1e-6, factor);
    }
  }
  return whole + std::floor(rest + 1e-9);
}

Result divide(const IndexRange& left, const IndexRange& right) {
  const auto inverse = right.low.inverse();
  if (!right.is_exact() || !inverse) return std::nullopt;
  const Polynomial high = floor_of(left.high * *inverse);
  IndexRange quotient = left.is_exact() ? IndexRange::exactly(high) : IndexRange::below(high + 1);
  if (!high.is_whole()) quotient.rounded_up = high.keys();
  quotient.drops_remainder = left.is_exact() && !high.is_whole() && left.high.terms().size() == 1;
  return quotient;
}

Result limit(const IndexRange& left, const IndexRange& right, bool from_above) {
  const auto gap = (left.high - right.high).constant();
  if (left.is_exact() && right.is_exact()) {
    if (!gap) return std::nullopt;
    return (*gap < 0) == from_above ? left : right;
  }
  if (left.is_exact()) return limit(right, left, from_above);
  if (from_above) return right.is_exact() ? Result({left.low, right.high}) : std::nullopt;
  return constant_of(right) ? Result({right.low, left.high}) : std::nullopt;
}

Result combine_values(std::string_view operation, const IndexRange& left, const IndexRange& right) {
  if (operation == "+" || operation == "-") return add(left, right, operation == "-");
  if (operation == "*") return multiply(left, right);
  if (operation == "/") return divide(left, right);
  if (operation == "min" || operation == "max") return limit(left, right, operation == "min");
  const auto constant = constant_of(right);
  if (operation == "%" && right.is_exact()) {
    if (!left.is_exact()) return IndexRange::below(right.low);
    const auto dividend = constant_of(left);
    if (dividend && constant && *constant > 0) {
      return IndexRange::exactly(std::fmod(*dividend, *constant));
    }
  }
  if (!constant || *constant < 0) return std::nullopt;
  if (operation == "&" && !left.is_exact()) return IndexRange::below(*constant + 1);
  if (*constant > 62) return std::nullopt;
  if (operation == "<<") return multiply(left, IndexRange::exactly(std::exp2(*constant)));
  if (operation == ">>") return divide(left, IndexRange::exactly(std::exp2(*constant)));
  return std::nullopt;
}

}  // namespace

IndexRange IndexRange::exactly(const Polynomial& value) {
  const double size = std::abs(value.constant().value_or(1));
  return {value, value, 1, size < largest_step ? std::llround(size) : 1};
}

IndexRange IndexRange::below(const Polynomial& end, std::int64_t step) {
  const auto size = static_cast<double>(step);
  if (const auto constant = end.constant()) {
    const double count = std::ceil(*constant / size);
    return {0, (count - 1) * size, count, count == 1 ? 0 : step};
  }
  IndexRange range{0, end - size, end * (1 / size), step};
  if (step > 1) range.rounded_up = end.keys();
  return range;
}

std::optional<IndexRange> combine(std::string_view operation, const IndexRange& left,
                                  const IndexRange& right) {
  Result result = combine_values(operation, left, right);
  if (!result) return result;
  for (const IndexRange* operand : {&left, &right}) {
    result->rounded_up.insert(operand->rounded_up.begin(), operand->rounded_up.end());
    result->drops_remainder = result->drops_remainder || operand->drops_remainder;
  }
  return result;
}

}  // namespace tuner::harness
