// The tracers ptx and splice, on a task's seed and on a tuned form of it.
#include "benchmarks/local_judge.hpp"
#include "tracer/diagnose/disagreement.hpp"

namespace tuner::harness {
namespace {

tracer::Trace trace_with(const LocalJudge& local, const agent::Candidate& candidate,
                         TracerChoice::Kind kind) {
  const Answer answer = local.judge(local.prepare(
      {candidate}, {.kind = JobKind::confirming, .trace_candidate = true, .tracer = {kind}}));
  if (answer.traces.empty()) throw InputError(answer.tracing_problems.at(0));
  const tracer::Trace& trace = answer.traces.front().trace;
  fmt::print(
      "  {:6} {} sites, {:.1f}% of instructions unchanged, {} registers added, overhead {:+.2f}% "
      "of {:.0f} us, {} records lost\n",
      name_of(kind), trace.sites, trace.preserved_percent, trace.registers_added,
      trace.overhead_percent.value_or(NAN), trace.microseconds.value_or(NAN), trace.lost_records);
  return trace;
}

void compare(const LocalJudge& local, const agent::Candidate& candidate) {
  fmt::print("{}\n", agent::describe(candidate.knobs));
  const tracer::Trace ptx = trace_with(local, candidate, TracerChoice::Kind::ptx);
  const tracer::Trace splice = trace_with(local, candidate, TracerChoice::Kind::splice);
  for (const tracer::Disagreement& row : find_disagreements(ptx, splice)) {
    if (row.size() < 0.01) break;
    fmt::print("  {} {}: {:.1f}% by ptx, {:.1f}% by splice\n", name_of(row.role), name_of(row.kind),
               100 * row.first_share, 100 * row.second_share);
  }
}

void measure(const LocalJudge& local) {
  agent::Candidate candidate = local.task.seed_candidate();
  compare(local, candidate);
  for (const agent::Knob& knob : local.task.knobs) {
    // Larger tiles do not fit beside more stages.
    if (!knob.name.starts_with("BLOCK_")) candidate.knobs[knob.name] = knob.values.back();
  }
  compare(local, candidate);
}

}  // namespace
}  // namespace tuner::harness

int main(int count, char** words) {
  return tuner::harness::measure_each_task(count, words, tuner::harness::measure);
}
