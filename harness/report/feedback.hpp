// What an agent is told about one candidate.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/job/statistics.hpp"
#include "tracer/report/stalls.hpp"

namespace tuner::harness {

/// The candidate's traces on the shape where it is furthest behind, then the reference's.
struct WeakestShape {
  std::string shape;
  std::vector<tracer::NamedTrace> traces;
};

/// The reference is traced once in a campaign, so its traces come from `seed`.
WeakestShape weakest_shape(const Answer& answer, const Answer& seed, const std::string& title);

/// The candidate's speed-up over the incumbent, if one was timed beside it.
std::optional<Interval> against_incumbent(const Answer& answer);

struct DistributionSpeed {
  std::string distribution;
  double vs_reference = 0;
  std::optional<Interval> vs_rival;
};

/// Of one entrant, from the slowest against the reference to the fastest.
std::vector<DistributionSpeed> speeds_on_other_distributions(const Answer& answer,
                                                             std::size_t candidate,
                                                             std::optional<std::size_t> rival);

/// The same of the first entrant, with the incumbent as its rival.
std::vector<DistributionSpeed> speeds_on_other_distributions(const Answer& answer);

/// To follow a score: ", and 0.881x on rising inputs, the worst of the others".
std::string describe_worst(const std::vector<DistributionSpeed>& speeds);

/// One line for each.
std::string describe(const std::vector<DistributionSpeed>& speeds, const std::string& reference,
                     const std::string& rival);

/// Never `better` or `worse` if another process used the GPU.
Comparison compare_with_incumbent(const Answer& answer, const Interval& gain);

/// "the seed", "iteration 3", or "the other kernel" for a file.
std::string name_of_incumbent(int iteration);

/// For a sceptic: the timer, the clocks, the sanitizer, and what lowers trust.
std::string describe_conditions(const Answer& answer);

/// The verdict, the times on every shape, and on the weakest: the candidate explained, its gaps to
/// the reference, and the reference explained.
std::string write_report(const Answer& answer, const Answer& seed);

/// The candidate's, averaged over the shapes.
std::map<std::string, double> mean_stall_shares(const Answer& answer);

}  // namespace tuner::harness
