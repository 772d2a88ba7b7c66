// How `optimize` divides its budget and chooses among its winners. All figures are made up.
#include <random>

#include "harness/optimize/end_to_end.hpp"
#include "harness/suite/allocation.hpp"
#include "platform/errors.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using namespace harness;

TaskResult weighted_task(std::uint64_t calls, double microseconds,
                         int iterations_without_gain = 0) {
  TaskResult result{{"task", "", TaskWeight{calls, 10}}};
  result.iterations = result.iterations_without_gain = iterations_without_gain;
  result.best = {0, "", microseconds, microseconds, 1, 1, std::nullopt};
  return result;
}

SuiteFile suite_of(const std::vector<TaskResult>& results, const Budget& budget) {
  SuiteFile suite;
  suite.budget = budget;
  for (const TaskResult& each : results) suite.tasks.push_back(each.task);
  return suite;
}

TEST_CASE("iterations go to where the most time can still be saved") {
  std::vector results{weighted_task(100, 40), weighted_task(100, 20), weighted_task(100, 10)};
  const auto allocate = [&](const Budget& budget, std::size_t most_tasks = 9) {
    return allocate_iterations(suite_of(results, budget), results, most_tasks);
  };
  CHECK(allocate({}) == std::vector{9, 3, 0});
  CHECK(allocate({.iterations = 4}) == std::vector{3, 1, 0});
  CHECK(allocate({}, 1) == std::vector{4, 0, 0});
  results[0] = weighted_task(100, 40, 24);
  CHECK(allocate({})[1] > 4 * allocate({})[0]);
  results[1].task.ended = "it has no more ideas";
  CHECK(allocate({})[1] == 0);
}

TEST_CASE("the campaigns of a round cannot exceed the whole budget together") {
  std::vector results{weighted_task(1, 20), weighted_task(1, 20), weighted_task(1, 20)};
  results[0].task.iterations = 3;
  results[1].task.iterations = 1;
  results[2].task.is_in_round = false;
  results[0].spending.total.usage.dollars = 1;
  results[2].spending.total.usage.dollars = 5;
  SuiteFile suite = suite_of(results, {.hours = 2, .dollars = 10});
  suite.seconds = 1800;
  CHECK(budget_for_round(suite, results, 0).dollars == 4);
  CHECK(budget_for_round(suite, results, 1).dollars == 1);
  CHECK(budget_for_round(suite, results, 1).hours == 1.5);
  CHECK_FALSE(find_used_limit(suite, results));
  suite.seconds = 7200;
  CHECK(find_used_limit(suite, results) == "the budget of 2 hours is used");
}

TEST_CASE("a lower limit takes back the round's unused iterations") {
  std::vector results{weighted_task(1, 20, 2), weighted_task(1, 20, 1)};
  results[0].task.iterations = 7;
  results[1].task.iterations = 2;
  const auto given_under = [&](int limit) {
    SuiteFile suite = suite_of(results, {.iterations = limit});
    fit_round_to_limit(suite, results);
    return std::pair(suite.tasks[0].iterations, suite.tasks[1].iterations);
  };
  CHECK(given_under(20) == std::pair(7, 2));
  CHECK(given_under(5) == std::pair(3, 2));
  CHECK(given_under(0) == std::pair(2, 1));
}

OutputSamples logits_off_by(double error) {
  return {{"the logits", 1, "float32[2]", 1e-7, {3 + 3 * error, 4 + 4 * error}}};
}

OutputSamples after_token(double token, OutputSamples later) {
  later.insert(later.begin(), {"the input of the model", 1, "int64[]", 0, {token}});
  return later;
}

TEST_CASE("outputs are held to the program's own spread, and only where that says something") {
  const auto matches = [](double spread, const OutputSamples& found) {
    return compare_outputs(logits_off_by(0), {{logits_off_by(0), logits_off_by(spread)}}, found)
        .matches();
  };
  CHECK(matches(1e-3, logits_off_by(3e-3)) == true);
  CHECK(matches(1e-3, logits_off_by(5e-3)) == false);
  CHECK(matches(1e-9, logits_off_by(1e-7)) == true);
  CHECK(matches(1e-3, {}) == false);
  CHECK(matches(0.9, logits_off_by(0)) == std::nullopt);
  OutputSamples with_nan = logits_off_by(0);
  with_nan[0].form += " 1:nan";
  CHECK(matches(1e-3, with_nan) == false);
}

TEST_CASE("outputs are compared until an integer that both runs have differs") {
  const OutputSamples plain = after_token(7, logits_off_by(0));
  const auto matches = [&](double perturbed_token, const OutputSamples& found) {
    const OutputSamples perturbed = after_token(perturbed_token, logits_off_by(1e-3));
    return compare_outputs(plain, {{plain, perturbed}}, found).matches();
  };
  CHECK(matches(7, plain) == true);
  CHECK(matches(7, after_token(7, logits_off_by(1))) == false);
  CHECK(matches(7, after_token(8, logits_off_by(1))) == std::nullopt);
  CHECK(matches(8, plain) == std::nullopt);
  OutputSamples with_more_reads = after_token(7, logits_off_by(1));
  with_more_reads.insert(with_more_reads.begin(), {"the value read", 1, "int64[]", 0, {0}});
  CHECK(matches(7, with_more_reads) == false);
}

TEST_CASE("an output that does not depend on the winners can show a fault, but confirms nothing") {
  const OutputSamples plain = logits_off_by(0);
  CHECK(compare_outputs(plain, {{plain, plain}}, plain).matches() == std::nullopt);
  CHECK(compare_outputs(plain, {{plain, plain}}, logits_off_by(1)).matches() == false);
}

/// Each winner's name says what it does.
struct MadeUpWinners {
  EndToEnd check(const std::vector<std::string>& names) {
    std::map<std::string, int> iterations;
    for (const std::string& name : names) iterations[name] = 1;
    saved = {.so_far = {iterations}};
    return go_on();
  }

  void start_run(const WinnerSet& set) {
    last_run = set.tasks;
    if (++runs == interrupted_run) throw Unavailable("the program was interrupted");
  }

  EndToEnd go_on() {
    const auto holds = [](const WinnerSet& set, const char* name) {
      return set.code == WinnerSet::Code::kernels && std::ranges::count(set.tasks, name) != 0;
    };
    const auto sample = [&](const WinnerSet& set) -> OrFailedRun<OutputSamples> {
      start_run(set);
      if (holds(set, "crashes")) return FailedRun{"the program was killed by SIGSEGV"};
      const bool is_exact = set.tasks.empty() || set.code == WinnerSet::Code::traced;
      const bool is_wrong =
          holds(set, "wrong") || std::ranges::count(set.tasks, "wrong graph") != 0;
      return logits_off_by((is_exact ? 0 : 1e-3) + (is_wrong ? 0.1 : 0));
    };
    const auto time = [&](const WinnerSet& set) -> OrFailedRun<RunTime> {
      start_run(set);
      const double step = std::normal_distribution(1000.0, noise_microseconds)(random) -
                          (holds(set, "helps") ? 200 : 0) + (holds(set, "hurts") ? 50 : 0);
      if (set.tasks.empty()) return RunTime{1e7, step, 41, {{"gemm", 3}}};
      if (holds(set, "ends sooner")) return RunTime{1e7, step, 20, {{"gemm", 3}}};
      // With any other winner, two steps are taken for one.
      return RunTime{1e7, 2 * step, 20, {{"gemm", 6}}};
    };
    return check_end_to_end(
        saved, {sample, time},
        {[](const std::string&) {}, [&](const CheckProgress& progress) { saved = progress; }});
  }

  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  double noise_microseconds = 5;
  int interrupted_run = 0;
  int runs = 0;
  std::vector<std::string> last_run{};
  CheckProgress saved{};
};

TEST_CASE_METHOD(MadeUpWinners, "a winner that breaks the outputs or does not help is left out") {
  const EndToEnd result = check({"helps", "hurts", "wrong", "crashes"});
  CHECK(result.kept() == std::vector<std::string>{"helps"});
  CHECK_THAT(result.left_out.at("wrong"), has("the logits is off by 0.1"));
  CHECK_THAT(result.left_out.at("crashes"), has("SIGSEGV"));
  CHECK_THAT(result.left_out.at("hurts"), has("no faster"));
  CHECK(result.outputs.matches() == true);
  CHECK(result.speedup().value_or(Interval()).estimate == Approx(1.25).epsilon(0.01));
  CHECK(last_run.empty());

  CHECK(check({"wrong graph"}).outputs.matches() == false);
  CHECK(check({"wrong"}).outputs.matches() == false);
  CHECK(last_run.empty());
}

TEST_CASE("a check that is stopped in any run goes on from its last stage or pair") {
  const std::vector<std::string> names = GENERATE(
      std::vector<std::string>{"helps", "hurts", "wrong"}, std::vector<std::string>{"wrong"});
  MadeUpWinners unbroken{.noise_microseconds = 0.01};
  const EndToEnd expected = unbroken.check(names);
  for (int run = 1; run <= unbroken.runs; ++run) {
    CAPTURE(run);
    MadeUpWinners stopped{.noise_microseconds = 0.01, .interrupted_run = run};
    CHECK_THROWS_AS(stopped.check(names), Unavailable);
    const bool has_pairs = !stopped.saved.pairs.empty();
    const EndToEnd result = stopped.go_on();
    CHECK(result.kept() == expected.kept());
    CHECK(result.outputs.matches() == expected.outputs.matches());
    CHECK(result.microseconds_with.size() == expected.microseconds_with.size());
    CHECK(stopped.last_run.empty());
    if (run > unbroken.runs - 8 && !expected.kept().empty()) {
      CHECK(has_pairs);
      CHECK(stopped.runs <= unbroken.runs + 4);
    }
  }
}

TEST_CASE_METHOD(MadeUpWinners, "a large gain needs fewer pairs than a doubtful one") {
  noise_microseconds = 12;
  const auto mean_pairs = [&](const std::string& winner) {
    std::size_t pairs = 0;
    for (int trial = 0; trial < 100; ++trial) pairs += check({winner}).microseconds_with.size();
    return static_cast<double>(pairs) / 100;
  };
  CHECK(mean_pairs("helps") < 10);
  CHECK(mean_pairs("a") > 14);
}

TEST_CASE_METHOD(MadeUpWinners, "a run with fewer steps is no faster for that") {
  CHECK(check({"ends sooner"}).speedup().value_or(Interval()).estimate == Approx(1).epsilon(0.02));
}

TEST_CASE_METHOD(MadeUpWinners, "winners that change nothing are almost never kept") {
  int kept = 0;
  for (int trial = 0; trial < 200; ++trial) kept += check({"a", "b", "c"}).kept().empty() ? 0 : 1;
  CHECK(kept <= 2);
}

}  // namespace
}  // namespace tuner::test
