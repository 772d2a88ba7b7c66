// Profiles of made-up timelines.
#include "tracer/profile/profile.hpp"

#include <algorithm>
#include <random>

#include "platform/json.hpp"
#include "tests/support/catch.hpp"
#include "tracer/profile/profile_report.hpp"
#include "tracer/profile/steady_state.hpp"

namespace tuner::test {
namespace {

using tracer::Profile;

struct MadeUpProgram {
  void launch(const std::string& name, std::uint64_t microseconds, std::uint64_t blocks = 1) {
    const tracer::SizedKernel kernel{name, blocks, 4};
    auto found = std::ranges::find(timeline.kernels, kernel);
    if (found == timeline.kernels.end()) found = timeline.kernels.insert(found, kernel);
    timeline.activities.push_back({now_ns, now_ns + 1000 * microseconds,
                                   static_cast<std::uint32_t>(found - timeline.kernels.begin())});
    idle(microseconds);
  }

  void idle(std::uint64_t microseconds) { now_ns += 1000 * microseconds; }

  /// It takes 8 * 40 + 80 microseconds.
  void decode_token(std::uint64_t length) {
    launch("embed", 5);
    for (int layer = 0; layer < 8; ++layer) {
      launch("norm", 4);
      launch("gemm", 10, 32);
      launch("attention", 6, length);
      launch("gemm", 20, 64);
    }
    launch("head", 75);
  }

  Profile profile() const {
    Profile made;
    made.add_times(timeline);
    return made;
  }

  tracer::Timeline timeline;
  std::uint64_t now_ns = 1;
};

std::map<std::string, double> launches_in_step(const Profile& profile) {
  std::map<std::string, double> counts;
  for (const tracer::KernelTotal& each : profile.kernels) {
    counts[each.kernel.name] +=
        static_cast<double>(each.launches) / static_cast<double>(profile.steps);
  }
  return counts;
}

TEST_CASE("set-up, autotuning and warm-up are no part of the steady state") {
  MadeUpProgram program;
  for (int layer = 0; layer < 64; ++layer) {
    program.launch("normal", 300);
    program.launch("fill", 1);
  }
  for (int trial = 0; trial < 500; ++trial) {
    program.launch("clear L2", 100);
    program.launch("norm", 4);
  }
  const auto tokens = GENERATE(4U, 5U, 9U, 200U);
  for (std::uint64_t token = 0; token < tokens; ++token) {
    program.decode_token(100 + token);
    program.idle(token == 0 ? 2'000'000 : 100);
  }
  program.launch("save", 900);
  const Profile profile = program.profile();
  CHECK(profile.step_microseconds == 500);
  CHECK(profile.idle_share() == Approx(0.2));
  CHECK(launches_in_step(profile) ==
        std::map<std::string, double>{
            {"attention", 8}, {"embed", 1}, {"gemm", 16}, {"head", 1}, {"norm", 8}});
  CHECK(profile.kernels.front().kernel.blocks == 64);
  CHECK(profile.order.size() == 34);
  if (tokens > 5) CHECK(profile.kernels.size() == 6);
}

TEST_CASE("a step is found though its order varies, and some steps log or evaluate") {
  MadeUpProgram program;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<std::string> branches{"left", "right", "middle"};
  for (int step = 0; step < 40; ++step) {
    program.launch("forward", 50);
    std::ranges::shuffle(branches, random);
    for (const std::string& each : branches) program.launch(each, 10);
    program.launch("update", 20);
    if (step % 10 == 9) program.launch("mean", 1);
  }
  for (int batch = 0; batch < 10; ++batch) {
    program.launch("forward", 50);
    program.launch("accuracy", 2);
  }
  const Profile profile = program.profile();
  CHECK(profile.step_microseconds == 100);
  CHECK(profile.kernels.size() == 5);
}

TEST_CASE("a step starts with the loop's first kernel, whatever the noise in the times") {
  std::mt19937 random(GENERATE(range(0U, 8U)));
  MadeUpProgram program;
  for (int step = 0; step < 20; ++step) {
    for (const char* name : {"first", "second", "third"}) program.launch(name, 100 + random() % 4);
  }
  const Profile profile = program.profile();
  CHECK(profile.kernels.at(profile.order.front()).kernel.name == "first");
}

TEST_CASE("a step has all its layers and no more, whatever their number and the noise") {
  std::mt19937 random(GENERATE(range(0U, 200U)));
  const auto layers = 2 + random() % 11;
  // torch.compile may give every second or third layer a kernel of its own.
  const auto period = 1 + random() % 3;
  const auto gemm_microseconds = 200 + random() % 800;
  std::vector<std::uint64_t> short_microseconds(6);
  for (std::uint64_t& each : short_microseconds) {
    each = layers * gemm_microseconds * (80 + random() % 30) / 50'000;
  }
  MadeUpProgram program;
  for (auto steps = 12 + random() % 24; steps > 0; --steps) {
    for (std::size_t at = 0; at < short_microseconds.size(); ++at) {
      program.launch("short" + std::to_string(at), short_microseconds[at] + random() % 2);
    }
    for (std::size_t layer = 0; layer < layers; ++layer) {
      program.launch("norm" + std::to_string(layer % period), 20);
      program.launch("gemm", gemm_microseconds + random() % 9);
    }
    program.launch("head", 50);
  }
  CAPTURE(layers, period);
  CHECK(program.profile().order.size() == 7 + 2 * layers);
}

TEST_CASE("a step is found though each batch's size chooses other kernels") {
  const auto lengths = GENERATE(2U, 3U, 10U);
  std::mt19937 random(GENERATE(range(0U, 8U)));
  MadeUpProgram program;
  for (int step = 0; step < 30; ++step) {
    const auto length = random() % lengths;
    program.launch("embed", 20, length);
    for (int layer = 0; layer < 12; ++layer) {
      program.launch("norm", 10, length);
      program.launch("gemm" + std::to_string(length), 30);
      program.launch("gelu", 10, length);
    }
    if (length == 1) program.launch("reduce split K", 5);
    program.launch("loss", 20, length);
    program.launch("update", 60);
  }
  const Profile profile = program.profile();
  CHECK(profile.step_microseconds == Approx(700).margin(5));
  CHECK(profile.steps >= 12);
}

TEST_CASE("a kernel that grows with each token takes its origin from any size") {
  MadeUpProgram program;
  for (unsigned step = 1; step <= 20; ++step) {
    program.launch("gemm", 50);
    program.launch("concatenate", 10, step);
  }
  Profile profile = program.profile();
  profile.add_log(
      {{{{"concatenate", 2, 4}, {"aten::cat"}, 1}, {{"gemm", 2, 4}, {"aten::mm"}, 1}}, {}});
  CHECK(profile.kernels.at(0).origins.empty());
  CHECK(profile.kernels.at(1).origins.at(0).operator_name == "aten::cat");
}

TEST_CASE("a late pause is reported apart, and does not make the host the limit") {
  MadeUpProgram program;
  for (int step = 0; step < 30; ++step) {
    program.decode_token(100);
    if (step == 25) program.idle(2'000'000);
  }
  const Profile profile = program.profile();
  CHECK(profile.idle_share() == 0);
  CHECK_THAT(profile.notices.at(0), has("1 of them") && has("idle for 2 s"));
}

TEST_CASE("a run in which nothing repeats is one step, and overlapping work counts once") {
  MadeUpProgram program;
  program.launch("first", 10);
  program.timeline.activities.push_back({5001, 30'001});
  program.idle(70);
  program.launch("second", 20);
  const Profile profile = program.profile();
  CHECK_FALSE(profile.repeats);
  CHECK(profile.idle_share() == Approx(0.5));
  CHECK(profile.transfer_microseconds == 25);
  CHECK_THAT(describe_steady_state(profile), has("No loop repeats") && !has("the host"));
}

struct MadeUpTraces {
  void add(const std::string& name, tracer::LimitKind kind, double share_of_peak) {
    tracer::Trace& trace = traces.emplace_back();
    trace.kernel = name;
    trace.blocks = 1;
    trace.warps_per_block = 4;
    trace.metrics.emplace().touched = {1 << 20, 1 << 20};
    explanations.emplace_back().trace = &trace;
    explanations.back().limit = tracer::Limit{kind, share_of_peak};
  }

  std::deque<tracer::Trace> traces;
  std::vector<tracer::Explanation> explanations;
};

TEST_CASE("a row says so if its one trace stands for launches of unlike lengths") {
  MadeUpProgram program;
  for (int step = 0; step < 12; ++step) {
    for (const auto microseconds : {20U, 90U, 20U}) program.launch("gemm", microseconds);
    for (const auto microseconds : {30U, 35U}) program.launch("norm", microseconds);
  }
  MadeUpTraces made;
  made.add("gemm", tracer::LimitKind::tensor, 0.65);
  made.add("norm", tracer::LimitKind::memory, 0.5);
  const Profile profile = program.profile();
  CHECK_THAT(profile_text(profile, rank_kernels(profile, made.explanations)),
             has("tensor limit in one of its launches, which take 20.0 us to 90.0 us\n") &&
                 has("50% of its memory limit\n"));
}

TEST_CASE("kernels rank by launches, time and distance, and chains need a shared buffer") {
  using enum tracer::LimitKind;
  MadeUpProgram program;
  for (int step = 0; step < 12; ++step) {
    program.launch("gemm", 500);
    for (const char* name : {"pow", "mean", "mul", "other", "untraced"}) program.launch(name, 10);
    program.launch("other", 10);
  }
  MadeUpTraces made;
  made.add("gemm", tensor, 0.98);
  made.add("other", memory, 0.25);
  for (const char* name : {"pow", "mean", "mul"}) made.add(name, memory, 0.5);
  Profile profile = program.profile();
  const auto sized = [](const char* name) { return tracer::SizedKernel{name, 1, 4}; };
  profile.add_log({{{sized("other"), {"aten::rare"}, 1}, {sized("other"), {"aten::usual"}, 16}},
                   {{sized("gemm"), sized("pow")},
                    {sized("pow"), sized("mean")},
                    {sized("pow"), sized("mul")}}});
  profile = parse_json(dump(profile)).get<Profile>();
  const tracer::Ranking ranking = rank_kernels(profile, made.explanations);
  const Json document = profile_document(profile, ranking);

  const Json& first = document["kernels"][0];
  CHECK(first["operator"] == "aten::usual");
  CHECK(first["recoverable_microseconds"] == 10 * 2 * 10 * 0.75);
  CHECK(document["kernels"][1]["name"] == "gemm");
  CHECK(document["kernels"].back()["traced"] == false);
  REQUIRE(document["chains"].size() == 1);
  CHECK(document["chains"][0]["kernels"] == Json{"pow", "mean", "mul"});
  CHECK(document["chains"][0]["saved_bytes"] == 4 << 20);
  CHECK_THAT(profile_text(profile, ranking), has("25% of its memory limit") && has("4.0 MiB"));

  Json damaged = profile;
  damaged["order"].push_back(99);
  CHECK_THROWS_AS(damaged.get<Profile>(), InputError);
}

}  // namespace
}  // namespace tuner::test
