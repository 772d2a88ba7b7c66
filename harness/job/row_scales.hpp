// Estimates the scale of each element's error, for an output whose row length is unknown.
#pragma once

#include <span>
#include <vector>

namespace tuner::harness {

/// Returns, for each value, the root mean square of its row. Every length up to 4,096 that divides
/// the count is tried as the row length, and the smallest result is kept. Each result is first
/// raised by an allowance for sampling noise, so if all rows are alike, every value gets the root
/// mean square of the whole output.
std::vector<float> estimate_row_scales(std::span<const float> values);

}  // namespace tuner::harness
