// The size that an element's error is measured against, for an output whose rows are not known.
#pragma once

#include <span>
#include <vector>

namespace tuner::harness {

/// For each value, the root mean square of its row. Every length up to 4,096 that divides the count
/// is tried as the length of a row, and the smallest result counts. Each result is first raised to
/// what chance could hide, so where all rows are alike it is that of the whole output.
std::vector<float> estimate_row_scales(std::span<const float> values);

}  // namespace tuner::harness
