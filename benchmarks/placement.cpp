// What a seed gains from the chip's map, through its knob BY_PARTITION.
#include "benchmarks/local_judge.hpp"
#include "harness/job/statistics.hpp"

namespace tuner::harness {
namespace {

void measure(const LocalJudge& local) {
  const agent::Candidate plain = local.task.seed_candidate();
  agent::Candidate placed = plain;
  placed.knobs.at("BY_PARTITION") = 1;
  const Answer answer = local.judge(local.prepare({placed, plain}, {.kind = JobKind::confirming}));
  for (const ShapeTimes& shape : answer.times) {
    fmt::print("  {}: {:.1f} us with the map, {:.1f} without, {:.1f} for the reference; {}\n",
               shape.shape, median(shape.candidates.at(0)), median(shape.candidates.at(1)),
               median(shape.reference), describe(speedup_over({shape}, 0, 1)));
  }
}

}  // namespace
}  // namespace tuner::harness

int main(int count, char** words) {
  return tuner::harness::measure_each_task(count, words, tuner::harness::measure);
}
