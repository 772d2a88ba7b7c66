// How often the judge calls a task's seed better than itself, and how often it finds a gain of 1%.
#include "benchmarks/local_judge.hpp"
#include "harness/jobs/statistics.hpp"

namespace tuner::harness {
namespace {

constexpr int jobs = 10;
constexpr std::size_t equal_pairs = 10;
constexpr std::size_t unequal_pairs = 2;

/// Two of these differ by a known time, and keep all the kernel's own noise.
agent::Candidate followed_by_a_wait(agent::Candidate candidate, std::int64_t cycles) {
  candidate.source = fmt::format(R"(#include <tuner/v1/candidate.hpp>
#define plan seed_plan
{}
#undef plan
extern "C" __global__ void wait_cycles(int64_t cycles) {{
  for (const int64_t start = clock64(); clock64() - start < cycles;) {{}}
}}
tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs& knobs, const tuner::Device& gpu) {{
  tuner::Plan both = seed_plan(shape, knobs, gpu);
  both.launches.push_back({{.kernel = "wait_cycles", .arguments = {{tuner::scalar(int64_t{{{}}})}}}});
  return both;
}})",
                                 candidate.source, cycles);
  return candidate;
}

void tally(const char* title, const std::vector<Interval>& intervals) {
  Samples estimates;
  Samples margins;
  for (const Interval& each : intervals) {
    estimates.push_back(100 * (each.estimate - 1));
    margins.push_back(50 * (each.high - each.low));
  }
  const auto count = [&](Comparison verdict) {
    return std::ranges::count(intervals, verdict, &Interval::comparison);
  };
  fmt::print("  {}: {} better, {} undecided, {} worse; median gain {:+.2f}% +- {:.2f}\n", title,
             count(Comparison::better), count(Comparison::undecided), count(Comparison::worse),
             median(estimates), median(margins));
}

void measure(const LocalJudge& local) {
  const agent::Candidate seed = local.task.seed_candidate();
  const agent::Candidate faster = followed_by_a_wait(seed, 0);
  const ShapeTimes pilot = local.judge({faster}, {.rounds = confirming_rounds}).times.at(0);
  const double cycles = median(pilot.entrants.at(0)) * median(pilot.megahertz);
  const agent::Candidate slower = followed_by_a_wait(seed, static_cast<std::int64_t>(cycles / 100));
  fmt::print("  {:.1f} us at {:.0f} MHz\n", median(pilot.entrants.at(0)), median(pilot.megahertz));

  std::vector<agent::Candidate> entrants(2 * equal_pairs, seed);
  for (std::size_t pair = 0; pair < unequal_pairs; ++pair) {
    entrants.insert(entrants.end(), {faster, slower});
  }
  std::vector<Interval> equal;
  std::vector<Interval> unequal;
  for (int job = 0; job < jobs; ++job) {
    const Answer answer = local.judge(entrants, {.rounds = confirming_rounds});
    for (std::size_t pair = 0; pair < equal_pairs + unequal_pairs; ++pair) {
      (pair < equal_pairs ? equal : unequal)
          .push_back(speedup_over(answer.times, 2 * pair, 2 * pair + 1));
    }
  }
  tally("against itself", equal);
  tally("against itself made 1% slower", unequal);
}

}  // namespace
}  // namespace tuner::harness

int main(int count, char** words) {
  return tuner::harness::measure_each_task(count, words, tuner::harness::measure);
}
