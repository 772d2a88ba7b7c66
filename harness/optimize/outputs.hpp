// Compares a program's results with and without its winners, against the program's own spread.
#pragma once

#include "harness/optimize/optimization.hpp"

namespace tuner::harness {

/// Elements from fixed places of one tensor. python/hooks/tuner_hooks/outputs.py writes these.
struct OutputSample {
  std::string label;
  int number = 0;       ///< Among the samples with this label, from 1.
  std::string form;     ///< The type, the shape, and where any value is not finite.
  double rounding = 0;  ///< The type's epsilon; 0 for an integer.
  std::vector<double> values;
};

using OutputSamples = std::vector<OutputSample>;

/// Reads the samples of the process that recorded the most.
OutputSamples read_output_samples(const Path& folder);

/// Pairs of runs that are equally right: two plain ones, and the traced graphs with and without
/// rounding errors. Set against a plain run, a wrong graph would count as spread.
using OutputSpread = std::vector<std::pair<OutputSamples, OutputSamples>>;

/// A tensor may be four times as far from `expected` as the runs of a pair are from each other.
/// Reals that no pair tells apart do not depend on the winners. They must match, but do not count.
OutputCheck compare_outputs(const OutputSamples& expected, OutputSpread spread,
                            const OutputSamples& found);

}  // namespace tuner::harness
