#include "harness/job/secret_rng.hpp"

#include <random>

#include "platform/hash.hpp"

namespace tuner::harness {

std::uint64_t SecretRng::new_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(0, largest_seed)(entropy);
}

SecretRng::SecretRng(std::uint64_t seed, const std::string& purpose)
    : key_(hash_of_parts({std::to_string(seed), purpose})) {}

SecretRng::result_type SecretRng::operator()() {
  return std::stoull(sha256(key_ + std::to_string(drawn_++)).substr(0, 16), nullptr, 16);
}

}  // namespace tuner::harness
