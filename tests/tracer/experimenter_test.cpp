// When an experiment is dropped, with a scripted launch in place of a GPU.
#include "tracer/session/experimenter.hpp"

#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace std::chrono_literals;

std::vector<InstructionCounts> loop_of(std::uint64_t lanes) {
  return {{.opcode = "FFMA", .has_probe = true, .lanes = lanes}};
}

struct ScriptedRewriter : Rewriter {
  const SourceMap& source() const override { return lines; }

  std::variant<CountingBinary, Refusal> with_counting_probes() const override { return counting; }

  std::variant<ExperimentBinaries, Refusal> with_experiment(
      const Experiment& /*experiment*/,
      const std::vector<InstructionCounts>& /*counts*/) const override {
    return ExperimentBinaries{"", counting};
  }

  SourceMap lines;
  CountingBinary counting{"", 1, 0, [](auto words) { return loop_of(words[0]); }};
};

struct ScriptedLaunch : PrivateLaunch {
  std::variant<Facts, Refusal> facts() override { return Facts{}; }

  std::variant<Counters, Refusal> count(const Bytes& /*binary*/, std::size_t /*words*/,
                                        bool /*with_maps*/, Timeout timeout) override {
    timeouts.push_back(timeout);
    return Counters{{lanes}, {}};
  }

  std::variant<Times, Refusal> time(const Bytes& /*binary*/, Restoring /*restoring*/,
                                    Timeout timeout) override {
    timeouts.push_back(timeout);
    return Times{{100}, {40}};
  }

  std::variant<DramBytes, Refusal> dram_bytes(Restoring /*restoring*/,
                                              Timeout /*timeout*/) override {
    return Refusal{};
  }

  /// The original's loop runs in 1,000 lanes.
  Experiment run(double launch_microseconds, Timeout time) {
    const ScriptedRewriter rewriter;
    const std::vector<InstructionCounts> counts = loop_of(1000);
    Experiment experiment;
    Experimenter(rewriter, *this, counts, launch_microseconds, time).run(experiment);
    return experiment;
  }

  std::uint32_t lanes = 1000;
  std::vector<Timeout> timeouts;
};

TEST_CASE_METHOD(ScriptedLaunch, "an experiment that changes the warps' paths is not timed") {
  lanes = 960;
  CHECK(run(100, 1h).gain_share() == Approx(0.6));
  lanes = 900;
  const Experiment changed = run(100, 1h);
  CHECK(changed.dropped == "it changed the warps' paths by 10%");
  CHECK(changed.microseconds == 0);
}

TEST_CASE_METHOD(ScriptedLaunch, "no experiment starts, or may run on, beyond its deadline") {
  CHECK(run(100, 100ms).dropped == "the time for experiments was up");
  CHECK(run(200'000, 3s).dropped == "the time for experiments was up");
  CHECK(timeouts.empty());
  CHECK(run(1e6, 100s).dropped.empty());
  CHECK(std::ranges::max(timeouts) <= 100s);
}

}  // namespace
}  // namespace tuner::test
