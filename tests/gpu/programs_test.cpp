// `tuner trace` on real programs. Each must print what it prints when it runs alone.
#include "tests/support/programs.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "harness/machine/toolkit.hpp"
#include "platform/installation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/generated_kernels.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::test {
namespace {

using Words = std::vector<std::string>;

Path launches() { return build_program(shipped("test-programs/launches.cu")); }

Path own_profiler() {
  const Path cupti = harness::require_cupti();
  return build_program(shipped("test-programs/own_profiler.cu"), {},
                       {"-I" + (cupti.parent_path() / "../include").string(), "-Xlinker", cupti,
                        "-Xlinker", "-rpath=" + cupti.parent_path().string()});
}

Path generated(std::uint32_t seed) { return build_program(generate_program(seed, 8)); }

class Traced {
 public:
  Traced(Words options, const Words& program, int status = 0) {
    options.insert(options.begin(), {"trace", "-o", "out"});
    options.emplace_back("--");
    options.insert(options.end(), program.begin(), program.end());
    run_ = sandbox_.tuner(options);
    INFO(run_.out << run_.err);
    REQUIRE(run_.describe() == "exited with status " + std::to_string(status));
    report = sandbox_.tuner_json({"report", "out"});
    if (status != 0) return;
    const Completion alone =
        run({.program = program.front(), .arguments = {program.begin() + 1, program.end()}});
    REQUIRE(alone.succeeded());
    CHECK(run_.out.substr(0, run_.out.find("tuner trace -o")) == alone.out);
    CHECK(report["refused"] == Json::array());
  }

  const Completion& output() const { return run_; }

  std::multiset<std::string> kernels() const {
    std::multiset<std::string> names;
    for (const Json& trace : report["traces"]) names.insert(trace["kernel"].get<std::string>());
    return names;
  }

  Json whole(std::size_t number) const {
    return tracer::TraceFolder::load(sandbox_ / "out").traces.at(number);
  }

  Json report;

 private:
  Sandbox sandbox_;
  Completion run_;
};

using Names = std::multiset<std::string>;

TEST_CASE("the programs that the GPU tests trace compile", "[long]") {
  for (const Path& program : {launches(), own_profiler(), generated(1), generated(2)}) {
    CHECK(file_size(program) > 0);
  }
}

TEST_CASE("every way to launch is traced, and computes what it did", "[gpu]") {
  skip_without_hopper();
  const auto [way, kernels] = GENERATE(table<std::string, Names>({
      {"module_data", {"in_place", "in_place"}},
      {"threads", {"add", "add"}},
      {"groups", {"cooperative", "clustered"}},
      {"graph", {"in_place", "in_place", "add", "add"}},
      {"driver", {"compiled_late", "compiled_late"}},
      {"host_in_the_loop", {"awaits_host"}},
      {"reset", {"cooperative", "cooperative", "clustered", "clustered"}},
  }));
  INFO(way);
  const Traced traced({"--count", "2"}, {launches(), way});
  INFO(traced.output().err);
  CHECK(traced.kernels() == kernels);
  for (const Json& trace : traced.report["traces"]) {
    CHECK(trace["lost_records"] == 0);
    CHECK(trace.value("cluster_blocks", 1) == (trace["kernel"] == "clustered" ? 2 : 1));
    CHECK(trace["sm_groups"].size() >= 7);
  }
}

TEST_CASE("launches in a graph get a limit and an overhead, from their copies", "[gpu]") {
  skip_without_hopper();
  const std::string way = GENERATE("graph", "overlap_in_graph");
  const Traced traced({}, {launches(), way});
  REQUIRE_FALSE(traced.report["traces"].empty());
  for (const Json& trace : traced.report["traces"]) {
    INFO(way << ": " << trace["kernel"] << trace.value("metrics_problem", ""));
    CHECK(trace["limit"].is_object());
    CHECK(trace["overhead_percent"].is_number());
  }
}

TEST_CASE("calls, recursion, printf, jump tables and function pointers run with probes", "[gpu]") {
  skip_without_hopper();
  const std::string kind = GENERATE("pipeline", "memory");
  CHECK(
      Traced({"--probes", kind}, {launches(), "jumps"}).kernels() ==
      Names{"add", "calls", "long_loop", "pointers", "prints", "recursion", "tables", "virtuals"});
}

TEST_CASE("launches are chosen by name and number, across child processes", "[gpu]") {
  skip_without_hopper();
  const Words shell{"/bin/sh", "-c", "$0 groups && $0 groups && $0 groups", launches()};
  CHECK(Traced({"--kernel", "^clus", "--skip", "1", "--count", "5"}, shell).kernels() ==
        Names{"clustered", "clustered"});
  CHECK_THAT(Traced({"--kernel", "absent"}, {launches(), "groups"}, 1).output().out,
             has("no kernel matches") && has("cooperative"));
}

TEST_CASE("overhead comes from the program's own repeats, and all SMs share a time line", "[gpu]") {
  skip_without_hopper();
  const Traced traced({"--probes", "schedule"}, {launches(), "steady", "groups"});
  const Json steady = traced.whole(0);
  CHECK(steady["overhead_percent"].is_number());
  CHECK(traced.report["traces"].at(1)["overhead_percent"].is_null());
  REQUIRE(steady["block_times"].size() == 200);
  // The blocks all fit at once, and spin for equally long.
  const double span = steady["span_ns"];
  for (const Json& block : steady["block_times"]) {
    REQUIRE(block["span"]["start_ns"] < span / 4);
    REQUIRE(block["span"]["end_ns"] > span * 3 / 4);
  }
  CHECK(steady["roles"].at(0)["phases"].at(0)["median_cycles"].get<double>() ==
        Approx(400000).epsilon(0.02));
}

TEST_CASE("stall reasons come from a later launch, or one line says why there are none", "[gpu]") {
  skip_without_hopper();
  const Traced traced({}, {launches(), "steady", "groups"});
  CHECK(traced.report["traces"].at(1)["no_stalls_because"] ==
        "the program did not launch it again");
  const Json& steady = traced.report["traces"].at(0);
  CHECK(steady["overhead_percent"].is_number());
  if (steady["no_stalls_because"].is_string()) {
    CHECK_THAT(traced.output().out, has("no stall reasons: ") && has("the GPU's counters"));
    return;
  }
  CHECK(std::ranges::any_of(steady["roles"].at(0)["phases"], [](const Json& phase) {
    return phase["share"] > 0.3 && !phase["stalls"].empty();
  }));
}

TEST_CASE("a million blocks are traced, and what a small buffer loses is counted", "[gpu]") {
  skip_without_hopper();
  const Json whole = Traced({}, {launches(), "many_blocks"}).report["traces"].at(0);
  CHECK(whole["roles"].at(0)["warps"] == 2'000'000);
  CHECK(whole["lost_records"] == 0);
  const Json part =
      Traced({"--full", "--buffer-mib", "1"}, {launches(), "many_blocks"}).report["traces"].at(0);
  CHECK(part["roles"].at(0)["warps"].get<int>() + part["lost_records"].get<int>() == 2'000'000);
  CHECK(part["lost_records"] > 1'900'000);
}

TEST_CASE("only --full takes registers that cost occupancy, and that is reported", "[gpu]") {
  skip_without_hopper();
  const Json light = Traced({"--probes", "memory"}, {launches(), "crowded"}).report["traces"].at(0);
  CHECK(light["occupancy_lost_percent"] == 0);
  const Json trace =
      Traced({"--full", "--probes", "memory"}, {launches(), "crowded"}).report["traces"].at(0);
  CHECK(trace["registers_added"] == 8);
  CHECK(trace["occupancy_lost_percent"] == 25);
}

TEST_CASE("memory probes give each lane's address, and each copy's", "[gpu]") {
  skip_without_hopper();
  const Traced traced({"--probes", "memory"}, {launches(), "memory"});
  const std::string& log = traced.output().err;
  const std::uint64_t data = std::stoull(log.substr(log.find("data=") + 5));
  const auto accesses_of = [&](std::size_t trace) {
    std::set<Json> found;
    const Json warp = traced.whole(trace)["warps"].at(0);
    for (const Json& access : warp["accesses"]) {
      found.insert(
          Json::array({access["addresses"].at(0).get<std::uint64_t>() - data, access["bytes"],
                       access["lanes"], access["stride_bytes"], access["coordinates"]}));
    }
    return found;
  };
  const std::set<Json> plain = accesses_of(0);
  const std::set<Json> copies = accesses_of(1);
  INFO(Json(plain) << Json(copies));
  const Json none = Json::array();
  CHECK(plain.size() == 5);
  CHECK(plain.contains({0, 4, 0xffffffff, 12, none}));
  CHECK(plain.contains({2000, 4, 0xffffffff, 12, none}));
  CHECK(plain.contains({32, 4, 0x22222222, 16, none}));
  CHECK(plain.contains({64, 4, 0x22222222, 32, none}));
  CHECK(copies.contains({16 * 4 + 8 * 256 + 4096, 512, 0, nullptr, {16, 8, 1, 0}}));
  CHECK(copies.contains({32 * 4 + 8192, 512, 0, nullptr, {32, 0, 0, 1}}));
  CHECK(copies.contains({1024, 512, 0, nullptr, none}));
}

TEST_CASE("after a hang or a fault, diagnostic probes tell where each warp was", "[gpu]") {
  skip_without_hopper();
  const std::string ending = GENERATE("hang", "fault");
  const Json trace = Traced({"--probes", "diagnostic", "--timeout", "1"}, {launches(), ending}, 1)
                         .report["traces"]
                         .at(0);
  INFO(trace["diagnosis"]);
  CHECK(trace["ending"] == ending);
  CHECK(trace["diagnosis"]["warps_exited"] == 12);
  const Json& stops = trace["diagnosis"]["stops"];
  REQUIRE(stops.size() == 2);
  CHECK(stops[0]["warps"] == Json::array({9}));
  CHECK(stops[1]["warps"] == Json::array({8, 10, 11}));
  CHECK(stops[1]["phase"] == "wait barrier");
}

TEST_CASE("a profiler of the program's own is named, whichever comes first", "[gpu]") {
  skip_without_hopper();
  CHECK_THAT(Traced({}, {own_profiler()}).output().out,
             has("the profiler in ") && has("program cannot work"));
  CHECK_THAT(Traced({}, {own_profiler(), "first"}, 1).output().out, has("another profiler has it"));
}

TEST_CASE("generated kernels compute the same with every kind of probe", "[gpu]") {
  skip_without_hopper();
  const std::uint32_t seed = GENERATE(1U, 2U);
  const std::string kind = GENERATE("schedule", "pipeline", "memory", "diagnostic");
  INFO(kind << " on seed " << seed);
  const Traced traced({"--probes", kind}, {generated(seed)});
  REQUIRE(traced.report["traces"].size() == 8);
  std::istringstream printed(traced.output().out);
  for (const Json& trace : traced.report["traces"]) {
    INFO(trace["kernel"]);
    CHECK(trace["lost_records"] == 0);
    if (kind == "diagnostic") CHECK(trace["diagnosis"]["warps_exited"] == 90);
    std::uint64_t hash = 0;
    std::uint64_t stores = 0;
    printed >> hash >> stores;
    std::uint64_t bytes = 0;
    for (const Json& access : trace["accesses"]) {
      if (access["direction"] == "store") bytes += access["bytes"].get<std::uint64_t>();
    }
    // Each thread counts its own stores, and then stores the count.
    if (kind == "memory") CHECK(bytes == 4 * (stores + 2880));
  }
}

TEST_CASE("a programmatic dependent launch keeps its overlap, and its wait is a phase", "[gpu]") {
  skip_without_hopper();
  const std::string way = GENERATE("overlap", "overlap_in_graph");
  const std::string skip = GENERATE("0", "2");
  const Traced traced({"--skip", skip}, {launches(), way});
  INFO(way << " after " << skip << traced.output().out << traced.output().err);
  REQUIRE(traced.kernels() == Names{"primary", "dependent"});
  for (const Json& trace : traced.report["traces"]) {
    if (trace["kernel"] != "dependent") continue;
    CHECK_THAT(trace["findings"].dump(), has("dependency_wait"));
    CHECK(std::ranges::any_of(trace["roles"].at(0)["phases"], [](const Json& phase) {
      return phase["kind"] == "dependency_wait" && phase["share"] > 0.8;
    }));
  }
}

TEST_CASE("the probes' self-test passes for every kind of probe", "[gpu]") {
  skip_without_hopper();
  const Sandbox sandbox;
  const auto log_of = [&](Words words) {
    words.insert(words.end(), {"--", launches(), "steady"});
    const Completion ending =
        sandbox.tuner(words, {{"TUNER_SELF_TEST", "always"}, {"TUNER_CACHE", sandbox / "cache"}});
    CHECK(ending.succeeded());
    return ending.err;
  };
  for (const std::string kind : {"schedule", "pipeline", "memory", "diagnostic"}) {
    CHECK_THAT(log_of({"trace", "--probes", kind, "-o", kind}), has("the self-test passed"));
  }
  CHECK_THAT(log_of({"capture", "-o", "capture"}), has("the self-test passed"));
}

}  // namespace
}  // namespace tuner::test
