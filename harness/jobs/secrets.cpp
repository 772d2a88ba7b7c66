#include "harness/jobs/secrets.hpp"

#include <random>

#include "platform/hash.hpp"

namespace tuner::harness {

std::uint64_t Secrets::new_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(0, largest_seed)(entropy);
}

Secrets::Secrets(std::uint64_t seed, const std::string& purpose)
    : key_(hash_of_parts({std::to_string(seed), purpose})) {}

Secrets::result_type Secrets::operator()() {
  return std::stoull(sha256(key_ + std::to_string(drawn_++)).substr(0, 16), nullptr, 16);
}

}  // namespace tuner::harness
