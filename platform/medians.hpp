#pragma once

#include <cstdint>
#include <vector>

namespace tuner {

using Samples = std::vector<double>;

/// There must be at least one sample.
double median(Samples samples);

/// The median distance from the median.
double median_deviation(Samples samples);

/// Divides the samples pair by pair.
Samples ratios(Samples numerators, const Samples& denominators);

/// Pairing by round cancels any drift that is slower than a round.
double median_ratio(const Samples& numerators, const Samples& denominators);

/// The upper median of whole numbers, or 0 if there are none.
std::int64_t median_of(std::vector<std::int64_t> values);

}  // namespace tuner
