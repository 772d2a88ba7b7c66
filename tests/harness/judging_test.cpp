// The judge's arithmetic, on made-up values. The numbers in brackets are the rows of
// docs/reference/judging.md.
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <random>

#include "harness/job/accuracy.hpp"
#include "harness/job/floor.hpp"
#include "harness/job/regressions.hpp"
#include "harness/job/secret_rng.hpp"
#include "harness/job/statistics.hpp"
#include "harness/sandbox/counters.hpp"
#include "harness/sandbox/sanitizer.hpp"
#include "platform/json.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using namespace harness;

/// Two candidates, of which the first is faster by `speedup`. One call in fifty is disturbed.
std::vector<ShapeTimes> noisy_race(double speedup, std::mt19937& random) {
  const auto noise = [&] {
    const bool is_disturbed = random() % 50 == 0;
    return std::normal_distribution(is_disturbed ? 1.2 : 1, 0.004)(random);
  };
  ShapeTimes times{"a shape", 0, "", Samples(30, 100), {{}, {}}};
  for (int round = 0; round < 30; ++round) {
    times.candidates[0].push_back(100 / speedup * noise());
    times.candidates[1].push_back(100 * noise());
  }
  return {times};
}

TEST_CASE("the bound follows the reference's own error, within the tolerance (18)") {
  CHECK(error_bound(0.1, {}, DataType::bf16, 0.01) == Approx(0.03));
  CHECK(error_bound(0.02, {}, DataType::bf16, 0.01) == 0.02);
  CHECK(error_bound(0.1, {}, DataType::bf16, 0) == 1.0 / 128);
  CHECK(error_bound(0.1, {.reference_error_factor = 0}, DataType::bf16, 0.01) == 0.1);
}

TEST_CASE("the floor lies under the data sheet's peaks, and one call below it is enough (9)") {
  const Gpu h100{"", 90, "", {132, 0, 50 << 20}, 1980, 3352};
  CHECK(floor_microseconds(h100, {989e9, 0}) == Approx(739).epsilon(0.01));
  CHECK(floor_microseconds(h100, {0, 3352e6 + (100 << 20)}) == Approx(1000));
  CHECK(floor_microseconds(h100, {1978e9, 0, DataType::int8}) == Approx(739).epsilon(0.01));
  Problem problem{.inputs = {{"a", DataType::fp32, 1, 1}}, .outputs = {}, .operations = 989e9};
  CHECK(floor_microseconds(h100, demand_of(problem)) == Approx(739).epsilon(0.01));
  problem.inputs.push_back({"b", DataType::fp8_e4m3, 1, 1});
  CHECK(floor_microseconds(h100, demand_of(problem)) == Approx(739.0 / 2).epsilon(0.01));
  problem.operand_type = DataType::fp32;
  CHECK(floor_microseconds(h100, demand_of(problem)) == Approx(739.0 * 2).epsilon(0.01));
  CHECK(floor_microseconds(h100, {0, 1e6}) == 0);
  CHECK_FALSE(find_impossible_time({1000, 1000}, h100, {989e9, 0}));
  CHECK_THAT(find_impossible_time({1000, 2}, h100, {989e9, 0}).value_or(""), has("took 2.0 us"));
}

TEST_CASE("a seed repeats its secrets, and each purpose has its own (16)") {
  SecretRng rng(7, "inputs");
  const std::uint64_t first = rng();
  CHECK(SecretRng(7, "inputs")() == first);
  CHECK(rng() != first);
  CHECK(SecretRng(7, "shapes")() != first);
  CHECK(SecretRng(8, "inputs")() != first);
  CHECK(SecretRng::new_seed() != SecretRng::new_seed());
}

TEST_CASE("noise is no win, and a gain shows through disturbed calls (34)") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto count = [&](double speedup, Comparison wanted) {
    int found = 0;
    for (int race = 0; race < 1000; ++race) {
      if (speedup_over(noisy_race(speedup, random), 0, 1).comparison() == wanted) ++found;
    }
    return found;
  };
  CHECK(count(1, Comparison::undecided) >= 995);
  CHECK(count(1.01, Comparison::better) >= 950);
  CHECK(count(1 / 1.01, Comparison::worse) >= 950);
}

TEST_CASE("rounds go on while the interval is wide, whatever gain it shows, and not for ever") {
  using std::chrono::seconds;
  const auto race = [](std::size_t rounds, double slower, double noise) {
    ShapeTimes times{"shape", 0, "", Samples(rounds, 1), {Samples(rounds, 1), {}}};
    for (std::size_t round = 0; round < rounds; ++round) {
      times.candidates[1].push_back(slower + (round % 2 == 0 ? noise : -noise));
    }
    return std::vector{times};
  };
  for (const double slower : {1.0, 1.5}) {
    CHECK(wants_more_rounds(race(30, slower, 0.02), seconds(1)));
    CHECK_FALSE(wants_more_rounds(race(30, slower, 0.002), seconds(1)));
  }
  CHECK_FALSE(wants_more_rounds(race(30, 1, 0.02), seconds(60)));
  CHECK_FALSE(wants_more_rounds(race(300, 1, 0.2), seconds(1)));
}

TEST_CASE("counters come longest launch first, with the advice that promises most") {
  const std::string printed = R"(==PROF== Connected
"ID","Kernel Name","Section Name","Body Item Label","Metric Name","Metric Unit","Metric Value","Rule Type","Rule Description","Estimated Speedup"
"0","short","GPU Speed Of Light Throughput","","Duration","ns","900",
"1","long<1, 2>","GPU Speed Of Light Throughput","","Duration","ns","1,000",
"1","long<1, 2>","GPU Speed Of Light Throughput","","DRAM Throughput","%","0",
"1","long<1, 2>","NUMA Affinity","","Device","","1",
"1","long<1, 2>","Occupancy","","","","","OPT","Few warps.","4.1"
"1","long<1, 2>","Memory","","","","","OPT","Conflicts, many.","21.8"
)";
  CHECK(condense_counters(printed) == R"(Nsight Compute on long<1, 2>
  throughput: Duration 1,000 ns
  - up to 21.8%: Conflicts, many.
  - up to 4.1%: Few warps.
Nsight Compute on short
  throughput: Duration 900 ns
)");
  CHECK(count_profiled_launches(printed) == 2);
  CHECK(condense_counters("No kernels were profiled.") == "No kernels were profiled.");
}

TEST_CASE("of a reference's launches, only the longest is counted") {
  const std::string printed = R"(==PROF== Connected
"ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"
"0","copy","Command line profiler metrics","gpu__time_duration.sum","ns","900"
"1","gemm","Command line profiler metrics","gpu__time_duration.sum","ns","1,000"
"2","copy","Command line profiler metrics","gpu__time_duration.sum","ns","950"
)";
  const std::vector<std::string> longest = counters_command(find_longest_launch(printed));
  CHECK(std::ranges::count(longest, "--launch-skip=1") == 1);
  CHECK(std::ranges::count(longest, "--launch-count=1") == 1);
  const std::vector<std::string> first = counters_command(find_longest_launch("==ERROR== none"));
  CHECK(std::ranges::count(first, "--launch-count=16") == 1);
}

// The columns are some of those that Nsight Compute 2026.1 prints. The figures are made up.
TEST_CASE("Nsight Compute's source page becomes its costliest lines") {
  const std::string printed = R"csv("File Path","/build/kernel.cu"
"Function Name","copy(float *, float *)"
"Line No","Source","Address","Source","# Samples","L1 Wavefronts Shared Excessive","L1 Wavefronts Shared","stall_lg","stall_mio","stall_mio (Not Issued)"
"7","asm("ex2 %0, %1;" : "=f"(y) : "f"(x),"f"(z)); // "a","b".","-","-","10","0","0","10","0","0"
"","","0x7f00","  IMNMX R0, R1, R2","10","0","0","10","0","0"
"9","y[at] = tile[x][y];","-","-","30","31","32","6","24","23"
"11","}","-","-","0","0","0","0","0","0"
)csv";
  CHECK(condense_source_page(printed) == R"text(Source lines, by their share of the stall samples
  75.0% kernel.cu:9 `y[at] = tile[x][y];`; stall_mio 80%; stall_lg 20%; 97% of its shared wavefronts are excessive
  25.0% kernel.cu:7 `asm("ex2 %0, %1;" : "=f"(y) : "f"(x),"f"(z)); // "a","b".`; stall_lg 100%
)text");
  CHECK(condense_source_page("==ERROR== no report").empty());
}

TEST_CASE("shapes count by their weights, and a protected one cannot be traded away") {
  Answer answer;
  answer.times = {{"gains", 0, "", {8, 8}, {{1, 1}, {8, 8}}, {}, 2},
                  {"loses", 0, "", {8, 8}, {{64, 64}, {8, 8}}, {}, 1}};
  CHECK(speedup_vs_reference(answer.times, 0) == Approx(2));
  CHECK(speedup_over(answer.times, 0, 1).estimate == Approx(2));
  answer.times[0].max_regression_percent = 0;
  refuse_regression(answer, 0, 1);
  CHECK(answer.verdict == Verdict::correct);

  answer.times[1].max_regression_percent = 5;
  Answer seed = answer;
  for (ShapeTimes& times : seed.times) times.candidates = {{8, 8}};
  Answer alone = answer;
  refuse_regression(answer, 0, 1);
  refuse_regression(alone, seed);
  for (const Answer& each : {answer, alone}) {
    CHECK(each.verdict == Verdict::regression);
    CHECK(each.reason == "loses: it is 700.0% slower than the seed, and the task allows 5%");
  }
}

TEST_CASE("a kernel that is clearly slower than the seed on any distribution is refused") {
  const auto timed = [](double usual, const Samples& rising) {
    const Samples seed(rising.size(), 100);
    Answer answer;
    answer.times = {{"a shape", 0, "", seed, {Samples(seed.size(), usual), seed}}};
    answer.other_distributions = {{"rising", {{"a shape", 0, "", seed, {rising, seed}}}}};
    return answer;
  };
  const bool is_beside_the_seed = GENERATE(true, false);
  const auto judged = [&](Answer answer) {
    if (is_beside_the_seed) {
      refuse_regression(answer, 0, 1);
    } else {
      refuse_regression(answer, timed(100, {100, 100, 100}));
    }
    return answer.reason;
  };
  Answer slow = timed(80, {110, 110, 110});
  CHECK(judged(slow) ==
        "on rising inputs: it is 10.0% slower than the seed, and the task allows 1%");
  CHECK(judged(timed(80, {101, 101, 101})).empty());
  CHECK(judged(timed(80, {90, 130, 110})).empty());
  slow.other_distributions.front().max_regression_percent = 15;
  CHECK(judged(slow).empty());
}

/// One case for each kernel.
std::vector<LaunchSequence> launching(const std::vector<std::string>& kernels) {
  std::vector<LaunchSequence> sequences;
  sequences.reserve(kernels.size());
  for (const std::string& each : kernels) sequences.push_back({{KernelStep{.kernel = each}}});
  return sequences;
}

TEST_CASE("racecheck gets a shape for every kernel, and the quickest that it can") {
  Job job{.cases = {{"slow", {}}, {"quick", {}}}};
  job.candidates.resize(1);
  Answer answer;
  answer.times = {{"slow", 0, "", {9}, {{9}}}, {"quick", 0, "", {1}, {{1}}}};
  using Cases = std::vector<std::size_t>;
  CHECK(choose_racecheck_cases(job, answer, launching({"a", "a"})) == Cases{1});
  job.cases.push_back({"ragged", {}, false});
  CHECK(choose_racecheck_cases(job, answer, launching({"a", "a", "a"})) == Cases{2});
  CHECK(choose_racecheck_cases(job, answer, launching({"fast_path", "a", "a"})) == Cases{2, 0});
}

TEST_CASE("a sanitizer passes a kernel only if it ran to its end and found nothing") {
  Job job{.cases = {{"a shape", {}}}};
  job.candidates.resize(1);
  const TemporaryFolder folder;
  const auto after = [&](Completion::Ending ending, int code, bool reached_the_end) {
    Answer answer;
    answer.times = {{"a shape", 0, "", {1}, {{1}}}};
    const auto run = [&](const std::vector<std::string>& tool,
                         const std::vector<std::size_t>& cases) {
      const bool is_racecheck = tool.at(2) == "racecheck" && !cases.empty();
      return is_racecheck ? SanitizerRun{{ending, code, "", ""}, reached_the_end}
                          : SanitizerRun{{}, true};
    };
    GpuAccess alone(nullptr);
    sanitize(job, {launching({"a"}), folder.path() / "log", run, {}}, alone, answer);
    return answer;
  };
  using enum Completion::Ending;
  CHECK(passed_sanitizer(after(exited, 0, true)));
  CHECK(after(exited, 12, true).verdict == Verdict::unsafe);
  CHECK_THAT(after(timed_out, 0, false).sanitizer,
             has("racecheck not checked: it ran out of time"));
  CHECK_THAT(after(exited, 0, false).sanitizer, has("ended before the kernels had run"));
}

TEST_CASE("racecheck watches only some blocks of a long call, if the task has no small shape") {
  Job job{.cases = {{"a shape", {}}}};
  job.candidates.resize(1);
  const TemporaryFolder folder;
  std::string sampling_tool;
  const auto sanitized = [&](double microseconds, int status) {
    Answer answer;
    answer.times = {{"a shape", 0, "", {1}, {{microseconds}}}};
    const auto whole = [](const auto&, const auto&) { return SanitizerRun{{}, true}; };
    const auto outer = [&](const SanitizerTarget::Words& tool, std::size_t) {
      sampling_tool = fmt::format("{}", fmt::join(tool, " "));
      write_file(folder.path() / "log",
                 "===== Error: Write access at QZ3addPf+0x1c0 in kernel.cu:9");
      return SanitizerRun{{Completion::Ending::exited, status, "", ""}, true};
    };
    GpuAccess alone(nullptr);
    sanitize(job, {launching({"_Z3addPf", "_Z3addPf"}), folder.path() / "log", whole, outer}, alone,
             answer);
    return answer;
  };
  CHECK(sanitized(100, 12).sanitizer == sanitizer_clean);
  CHECK(sanitized(2000, 12).verdict == Verdict::unsafe);
  CHECK_THAT(sanitized(2000, 12).reason, has("access at add+"));
  CHECK(passed_sanitizer(sanitized(2000, 0)));
  CHECK_THAT(sanitized(2000, 0).sanitizer, has("racecheck clean in the first and the last block"));
  CHECK_THAT(sampling_tool, has("--tool racecheck") && has("--kernel-name kne=QZ3addPf"));
  CHECK(sanitized(500, 12).verdict == Verdict::unsafe);
  job.sanitize = true;
  CHECK(sanitized(500, 12).sanitizer == sanitizer_clean);
  job.cases.push_back({"ragged", {}, false});
  CHECK(sanitized(2000, 12).sanitizer == sanitizer_clean);
}

TEST_CASE("a campaign's new source is sanitized if it may take the lead") {
  Job job{.campaign = "a campaign", .cases = {}};
  job.candidates = {{.cubin = {}, .plans = {}, .source = "new"},
                    {.cubin = {}, .plans = {}, .source = "old", .incumbent = 3}};
  const auto wanted_at = [&](double microseconds) {
    Answer answer;
    answer.times = {{"a shape", 0, "", {100}, {{microseconds}, {100}}}};
    return wants_sanitizer(job, answer);
  };
  CHECK(wanted_at(90));
  CHECK(wanted_at(101));
  CHECK_FALSE(wanted_at(110));
  job.candidates.front().source = "old";
  CHECK_FALSE(wanted_at(90));
  job.sanitize = true;
  CHECK(wanted_at(110));
  CHECK_FALSE(wants_sanitizer(job, failure(Verdict::wrong_answer, "")));
}

TEST_CASE("a job's experiments reach the worker, and a job with none has no key for them") {
  Job job;
  CHECK_FALSE(Json(job).contains("experiments"));
  job.experiments = {{"softmax", 0}, {tracer::ExperimentRequest::Lines{3, 7}, 100}};
  const TemporaryFolder folder;
  write_job(job, folder.path());
  const Job read = read_job(folder.path());
  REQUIRE(read.experiments.size() == 2);
  CHECK(std::get<std::string>(read.experiments[0].code) == "softmax");
  CHECK(std::get<tracer::ExperimentRequest::Lines>(read.experiments[1].code).last == 7);
  CHECK(read.experiments[1].delay_cycles == 100);
}

}  // namespace
}  // namespace tuner::test
