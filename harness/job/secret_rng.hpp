#pragma once

#include <cstdint>
#include <string>

namespace tuner::harness {

/// Random numbers, all from one seed, of which none gives the next away. It fits <random>.
class SecretRng {
 public:
  using result_type = std::uint64_t;

  /// Exact in a double, and so in any reader of JSON.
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
