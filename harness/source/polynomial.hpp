// A size in terms of a shape's keys, such as `rows * columns - 1` or `n / 256`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace tuner::harness {

class Polynomial {
 public:
  /// Exponents by key. They may be negative.
  using Powers = std::map<std::string, int>;

  Polynomial(double constant = 0) { add({}, constant); }  // NOLINT(misc-explicit-constructor)
  Polynomial(const Powers& powers, double factor) { add(powers, factor); }
  static Polynomial of(const std::string& key) { return {{{key, 1}}, 1}; }

  const std::map<Powers, double>& terms() const { return terms_; }
  std::optional<double> constant() const;
  std::set<std::string> keys() const;
  int degree() const;

  /// A key that `values` lacks counts as 0.
  double at(const std::map<std::string, double>& values) const;

  /// Returns nullopt unless the polynomial has exactly one term.
  std::optional<Polynomial> inverse() const;

  /// Whether no factor is a fraction, and no exponent is negative.
  bool is_whole() const;

  enum class Keys : std::uint8_t { from_shape, as_variables };

  /// Formats the polynomial as a C++ expression, in which division rounds up.
  std::string text(Keys keys = Keys::from_shape) const;

  friend Polynomial operator+(Polynomial left, const Polynomial& right);
  friend Polynomial operator*(const Polynomial& left, const Polynomial& right);
  friend Polynomial operator-(const Polynomial& left, const Polynomial& right) {
    return left + right * -1;
  }
  bool operator==(const Polynomial& other) const { return (*this - other).terms_.empty(); }

 private:
  void add(const Powers& powers, double factor);

  std::map<Powers, double> terms_;
};

}  // namespace tuner::harness
