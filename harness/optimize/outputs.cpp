#include "harness/optimize/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "platform/json.hpp"

namespace tuner::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutputSample, label, number, form, rounding, values)

namespace {

constexpr double spread_factor = 4;
/// Unrelated values are about 1.4 apart, so a wider bound than this would catch too little.
constexpr double widest_useful_bound = 0.5;

const OutputSample* find_twin(const OutputSamples& run, const OutputSample& of) {
  const auto found = std::ranges::find_if(run, [&](const OutputSample& each) {
    return each.number == of.number && each.label == of.label;
  });
  return found == run.end() ? nullptr : &*found;
}

/// Returns the samples up to the first integer that differs in the other run, such as a chosen
/// token. Later values need not agree.
std::span<const OutputSample> until_diverged(const OutputSamples& run, const OutputSamples& other) {
  const auto differing = std::ranges::find_if(run, [&](const OutputSample& each) {
    const OutputSample* twin = each.rounding > 0 ? nullptr : find_twin(other, each);
    return twin != nullptr && twin->values != each.values;
  });
  return {run.begin(), differing == run.end() ? differing : differing + 1};
}

bool ever_varies(const OutputSample& sample, const OutputSpread& spread) {
  return std::ranges::any_of(spread, [&](const auto& runs) {
    const OutputSample* first = find_twin(runs.first, sample);
    const OutputSample* second = find_twin(runs.second, sample);
    return first != nullptr && second != nullptr && first->values != second->values;
  });
}

/// For reals this is the relative error in the 2-norm, and for integers the share that differs.
double distance_between(const OutputSample& expected, const OutputSample& found) {
  if (found.form != expected.form || found.values.size() != expected.values.size()) return INFINITY;
  double error = 0;
  double size = 0;
  for (std::size_t at = 0; at < expected.values.size(); ++at) {
    const double difference = found.values[at] - expected.values[at];
    error =
        expected.rounding > 0 ? std::hypot(error, difference) : error + (difference != 0 ? 1 : 0);
    size = expected.rounding > 0 ? std::hypot(size, expected.values[at]) : size + 1;
  }
  return error == 0 ? 0 : error / size;
}

/// One number, such as a loss, may agree by chance. So it gets the largest spread of its label.
double bound_for(const OutputSample& sample, const OutputSamples& expected,
                 const OutputSpread& spread, double least_rounding) {
  const bool is_pooled = sample.values.size() == 1;
  double widest =
      sample.rounding > 0 ? std::max(sample.rounding, is_pooled ? least_rounding : 0) : 0;
  for (const OutputSample& each : expected) {
    if (is_pooled ? each.label != sample.label : &each != &sample) continue;
    for (const auto& [first_run, second_run] : spread) {
      const OutputSample* first = find_twin(first_run, each);
      const OutputSample* second = find_twin(second_run, each);
      if (first == nullptr || second == nullptr) {
        if (&each == &sample) return INFINITY;
      } else {
        widest = std::max(widest, distance_between(*first, *second));
      }
    }
  }
  return spread_factor * widest;
}

OutputCheck compare_kind(const OutputSamples& expected, const OutputSpread& spread,
                         const OutputSamples& found, bool of_reals) {
  // A loss in float32 is no more exact than the bfloat16 that it came from.
  const double coarsest = std::ranges::max(expected, {}, &OutputSample::rounding).rounding;
  OutputCheck check;
  for (const OutputSample& each : until_diverged(expected, found)) {
    const bool is_input = each.label.starts_with("the input");
    if ((each.rounding > 0) != of_reals || is_input) continue;
    const double bound = bound_for(each, expected, spread, coarsest / spread_factor);
    const OutputSample* twin = find_twin(found, each);
    if (!(bound < widest_useful_bound)) continue;
    // After a tie has fallen the other way, a program may end sooner.
    if (twin == nullptr && each.number > 1) continue;
    if (!of_reals || ever_varies(each, spread)) ++check.compared;
    const double distance = twin != nullptr ? distance_between(each, *twin) : INFINITY;
    if (distance <= bound || !check.mismatch.empty()) continue;
    check.mismatch =
        std::isinf(distance)
            ? fmt::format("{} is missing, has another shape, or is not finite", each.label)
            : fmt::format(
                  "{} is off by {:.2g} of its size, and the program's own spread allows {:.2g}",
                  each.label, distance, bound);
  }
  return check;
}

}  // namespace

OutputSamples read_output_samples(const Path& folder) {
  OutputSamples most;
  for (const Path& file : std::filesystem::directory_iterator(folder)) {
    auto samples = parse_json(read_file(file)).get<OutputSamples>();
    if (samples.size() > most.size()) most = std::move(samples);
  }
  return most;
}

OutputCheck compare_outputs(const OutputSamples& expected, OutputSpread spread,
                            const OutputSamples& found) {
  if (expected.empty()) return {};
  for (auto& [first, second] : spread) first.resize(until_diverged(first, second).size());
  // Rounding alone can change an argmax, so integers count only where there is nothing else.
  const OutputCheck reals = compare_kind(expected, spread, found, true);
  return reals.matches().has_value() ? reals : compare_kind(expected, spread, found, false);
}

}  // namespace tuner::harness
