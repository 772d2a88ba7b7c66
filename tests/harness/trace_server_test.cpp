// The test plays the injected library, with made-up records.
#include "tracer/session/trace_server.hpp"

#include "harness/gpus/self_test.hpp"
#include "harness/job/statistics.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;
using namespace tracer::protocol;
using tracer::KernelPattern;

class Server {
 public:
  std::unique_ptr<Channel> connect() const { return Channel::connect(server_.socket()); }

  /// As it reads from the folder.
  tracer::TracedProgram finish() {
    server_.finish("ended");
    return tracer::TraceFolder::load(sandbox_ / "out");
  }

 private:
  Sandbox sandbox_;
  tracer::TraceServer server_{{.settings = {.probes = ProbeKind::schedule},
                               .selection = {tracer::KernelPattern("k"), 1, 2},
                               .sites = {},
                               .retention = {},
                               .index = {},
                               .say = [](const std::string&) {},
                               .check_gpu =
                                   [](const GpuIdentity& gpu) {
                                     return gpu.name == "untried"
                                                ? std::optional<std::string>("its self-test fails")
                                                : std::nullopt;
                                   }},
                              sandbox_ / "out",
                              nvdisasm()};
};

/// One block of one warp.
Probed request(const Channel& channel, const Bytes& cubin, const std::string& gpu = "a test") {
  return ask<Probed>(
      channel,
      SpliceRequest{"k", cubin, placeholder_rings(ProbeKind::schedule), 1, {}, {gpu}, 1, false});
}

Bytes small_kernel() {
  return compile(R"(extern "C" __global__ void k(int* p) { *p = 1; })").bytes();
}

TEST_CASE("launches are counted across processes, and each kernel apart") {
  const Server server;
  const auto first = server.connect();
  const auto second = server.connect();
  const auto offer = [](const Channel& channel, const char* name, std::uint64_t hash) {
    const auto decision = ask<Decision>(channel, Offer{name, hash});
    return std::pair(decision.trace, decision.ask_again);
  };
  CHECK(offer(*first, "k", 1) == std::pair(false, true));
  CHECK(offer(*second, "k", 1) == std::pair(true, true));
  CHECK(offer(*second, "k", 2) == std::pair(false, true));
  CHECK(offer(*first, "k", 1) == std::pair(true, false));
  CHECK(offer(*second, "k", 1) == std::pair(false, false));
  CHECK(offer(*first, "other", 1) == std::pair(false, false));
}

TEST_CASE("a pattern matches a long name, mangled or not") {
  CHECK(tracer::KernelPattern("at::native::add").matches("_ZN2at6native3addEv"));
  CHECK(tracer::KernelPattern("^a.*z$").matches("a" + std::string(200000, 'm') + "z"));
  CHECK_FALSE(tracer::KernelPattern("^native").matches("_ZN2at6native3addEv"));
}

TEST_CASE("an ended launch is read, stored, and given the overhead of its repeats") {
  Server server;
  const auto channel = server.connect();
  const Probed probed = request(*channel, small_kernel());
  CHECK(probed.cubin.size() > small_kernel().size());
  send(*channel, Ended{probed.launch, Ending::finished, {}, 0});
  const std::array<std::uint32_t, 16> ring{2, 900, 0, 0, 5500, 0, 64, 7, 100, 5000};
  // First the ring's head, and then as much as that says was written.
  for (const std::size_t bytes : {32U, 64U}) {
    REQUIRE(std::get<Read>(receive(*channel).value_or(Hello())).rows.row_bytes == bytes);
    channel->send({reinterpret_cast<const char*>(ring.data()), bytes});
  }
  CHECK(std::get<Done>(receive(*channel).value_or(Hello())).span_ns == 500);
  send(*channel, Sampled{probed.launch, {{{16, "wait", 9}}, ""}});
  send(*channel, Timed{probed.launch, {100, 101, 99}, {102, 103.02, 100.98}});

  const Trace trace = server.finish().traces.at(0);
  CHECK(trace.kernel == "k");
  CHECK(trace.roles.at(0).total_cycles == 800);
  CHECK(trace.span_ns == 500);
  CHECK(trace.sampling.counts.at(0).samples == 9);
  CHECK(trace.warps.at(0).sm == 7);
  CHECK(trace.overhead_percent.value_or(0) == Approx(2));
}

TEST_CASE("a damaged binary, a fault and a process that dies each leave their reason") {
  const auto reason_after = [](const std::function<void(const Channel&)>& play) {
    Server server;
    play(*server.connect());
    return server.finish().index.refused.at(0).reason;
  };
  CHECK_THAT(reason_after([](auto& channel) { CHECK(request(channel, "junk").cubin.empty()); }),
             has("not an ELF"));
  CHECK_THAT(reason_after([](auto& channel) {
               ask<Done>(channel, Ended{request(channel, small_kernel()).launch, Ending::fault,
                                        "bad address", 0});
             }),
             has("bad address") && has("--probes diagnostic"));
  CHECK_THAT(reason_after([](auto& channel) { request(channel, small_kernel()); }),
             has("ended before the launch did"));
  CHECK(reason_after([](auto& channel) {
          CHECK(request(channel, small_kernel(), "untried").cubin.empty());
        }) == "its self-test fails");
}

TEST_CASE("overhead is not measured on launches that are few, or do different work") {
  CHECK_FALSE(tracer::PairedTimes({{10, 10}, {10, 10}}).are_comparable());
  CHECK_FALSE(tracer::PairedTimes({{10, 20, 40, 80}, {10, 20, 40, 80}}).are_comparable());
  CHECK_FALSE(tracer::PairedTimes({{10, 10, 10, 10}, {5, 20, 5, 20}}).are_comparable());
}

TEST_CASE("a self-test fails if probes change a result, and passes only on traces of its kernels") {
  const auto problem = [](const std::string& probed_output) {
    const auto run_program = [&](const Command& command) {
      Completion ending = run({.program = "/bin/true"});
      ending.out = command.environment.contains(socket_variable) ? probed_output : "right";
      return ending;
    };
    return harness::run_self_test(
               {ProbeKind::pipeline, nvdisasm(), "", [](const std::string&) {}, run_program},
               {"a test", "sm_120"})
        .problem.value_or("");
  };
  CHECK_THAT(problem("wrong"), has("compute something else"));
  CHECK_THAT(problem("right"), has("is not traced"));
  CHECK(harness::needs_self_test({"A100", "sm_80"}));
  CHECK_FALSE(harness::needs_self_test({"H100", "sm_90"}));
}

}  // namespace
}  // namespace tuner::test
