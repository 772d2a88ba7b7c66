#pragma once

#include <cstdint>
#include <string>

namespace tuner::harness {

/// A seeded generator whose outputs do not reveal later outputs. It works with <random>.
class SecretRng {
 public:
  using result_type = std::uint64_t;

  /// Seeds up to this value are exact in a double, and so in any JSON reader.
  static constexpr std::uint64_t largest_seed = (std::uint64_t{1} << 53) - 1;

  static std::uint64_t new_seed();

  /// Each purpose has its own sequence.
  SecretRng(std::uint64_t seed, const std::string& purpose);

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()();

 private:
  std::string key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace tuner::harness
