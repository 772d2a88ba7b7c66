#include "platform/medians.hpp"

#include <algorithm>
#include <cmath>

namespace tuner {

Samples ratios(Samples numerators, const Samples& denominators) {
  for (std::size_t round = 0; round < numerators.size(); ++round) {
    numerators[round] /= denominators.at(round);
  }
  return numerators;
}

double median_deviation(Samples samples) {
  const double middle = median(samples);
  for (double& sample : samples) sample = std::abs(sample - middle);
  return median(samples);
}

double median(Samples samples) {
  std::ranges::sort(samples);
  return (samples.at((samples.size() - 1) / 2) + samples.at(samples.size() / 2)) / 2;
}

double median_ratio(const Samples& numerators, const Samples& denominators) {
  return median(ratios(numerators, denominators));
}

std::int64_t median_of(std::vector<std::int64_t> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace tuner
