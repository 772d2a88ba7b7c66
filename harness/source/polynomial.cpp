#include "harness/source/polynomial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

namespace tuner::harness {
namespace {

constexpr double rounding_noise = 1e-9;
constexpr int largest_denominator = 1 << 20;

bool is_integer(double value) { return std::abs(value - std::round(value)) < rounding_noise; }

std::string whole_text(const Polynomial& whole, Polynomial::Keys keys) {
  std::string text;
  for (const auto& [powers, factor] : std::views::reverse(whole.terms())) {
    std::vector<std::string> factors;
    const auto size = std::llround(std::abs(factor));
    if (size != 1 || powers.empty()) factors.push_back(std::to_string(size));
    for (const auto& [key, power] : powers) {
      factors.insert(
          factors.end(), static_cast<std::size_t>(power),
          keys == Polynomial::Keys::as_variables ? key : fmt::format(R"(shape["{}"])", key));
    }
    if (factor < 0 || !text.empty()) text += factor < 0 ? " - " : " + ";
    text += fmt::format("{}", fmt::join(factors, " * "));
  }
  return text.empty() ? "0" : text;
}

}  // namespace

void Polynomial::add(const Powers& powers, double factor) {
  terms_[powers] += factor;
  if (std::abs(terms_[powers]) < rounding_noise) terms_.erase(powers);
}

std::optional<double> Polynomial::constant() const {
  return keys().empty() ? std::optional(at({})) : std::nullopt;
}

std::set<std::string> Polynomial::keys() const {
  std::set<std::string> all;
  for (const auto& [powers, factor] : terms_) {
    for (const auto& [key, power] : powers) all.insert(key);
  }
  return all;
}

int Polynomial::degree() const {
  int most = 0;
  for (const auto& [powers, factor] : terms_) {
    int sum = 0;
    for (const auto& [key, power] : powers) sum += power;
    most = std::max(most, sum);
  }
  return most;
}

double Polynomial::at(const std::map<std::string, double>& values) const {
  double sum = 0;
  for (const auto& [powers, factor] : terms_) {
    double term = factor;
    for (const auto& [key, power] : powers) {
      term *= values.contains(key) ? std::pow(values.at(key), power) : 0;
    }
    sum += term;
  }
  return sum;
}

std::optional<Polynomial> Polynomial::inverse() const {
  if (terms_.size() != 1) return std::nullopt;
  Powers powers = terms_.begin()->first;
  for (auto& [key, power] : powers) power = -power;
  return Polynomial(powers, 1 / terms_.begin()->second);
}

bool Polynomial::is_whole() const {
  return std::ranges::all_of(terms_, [](const auto& term) {
    return is_integer(term.second) &&
           std::ranges::all_of(term.first, [](const auto& each) { return each.second > 0; });
  });
}

std::string Polynomial::text(Keys keys) const {
  if (is_whole()) return whole_text(*this, keys);
  Powers below;
  for (const auto& [powers, factor] : terms_) {
    for (const auto& [key, power] : powers) {
      if (power < 0) below[key] = std::max(below[key], -power);
    }
  }
  int factor = 1;
  const auto clears = [&](const auto& term) { return is_integer(term.second * factor); };
  while (factor < largest_denominator && !std::ranges::all_of(terms_, clears)) ++factor;
  const Polynomial denominator(below, factor);
  const std::string divisor = whole_text(denominator, keys);
  return fmt::format("({}) / {}", whole_text(*this * denominator + denominator - 1, keys),
                     below.empty() ? divisor : '(' + divisor + ')');
}

Polynomial operator+(Polynomial left, const Polynomial& right) {
  for (const auto& [powers, factor] : right.terms_) left.add(powers, factor);
  return left;
}

Polynomial operator*(const Polynomial& left, const Polynomial& right) {
  Polynomial product;
  for (const auto& [left_powers, left_factor] : left.terms_) {
    for (const auto& [right_powers, right_factor] : right.terms_) {
      Polynomial::Powers powers = left_powers;
      for (const auto& [key, power] : right_powers) {
        powers[key] += power;
        if (powers[key] == 0) powers.erase(key);
      }
      product.add(powers, left_factor * right_factor);
    }
  }
  return product;
}

}  // namespace tuner::harness
