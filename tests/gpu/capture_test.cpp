// `tuner capture` on a real program, which must print what it prints when it runs alone.
#include <algorithm>

#include "platform/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/capture/capture_folder.hpp"

namespace tuner::test {
namespace {

constexpr std::uint64_t pool_bytes = 4 << 20;

struct Capturing {
  Capturing() { skip_without_hopper(); }

  Json capture(const std::string& way, const std::string& skip = "0", int status = 0) const {
    const Path program = build_program(shipped("test-programs/captured.cu"));
    const Completion captured =
        sandbox.tuner({"capture", "--json", "--skip", skip, "-o", way, "--", program, way});
    INFO(captured.out << captured.err);
    REQUIRE(captured.exited_with(status));
    const std::string alone = run({.program = program, .arguments = {way}}).out;
    REQUIRE_THAT(alone, has("cudaSuccess"));
    for (const std::string_view line : split_lines(alone)) {
      CHECK_THAT(captured.err, has(std::string(line)));
    }
    return Json::parse(captured.out);
  }

  void check_identical(const std::string& way) const {
    const Json relaunched = sandbox.tuner_json({"relaunch", way});
    CHECK(relaunched["identical"] == true);
    CHECK(relaunched["changed_bytes"] > 0);
  }

  Sandbox sandbox;
};

std::ptrdiff_t pools_found_through(const Json& capture, const std::string& clue) {
  return std::ranges::count_if(capture["buffers"], [&](const Json& buffer) {
    return buffer["bytes"] == pool_bytes && buffer["found_through"] == clue;
  });
}

TEST_CASE_METHOD(Capturing, "a capture follows pointers, and leaves other memory out", "[gpu]") {
  const Json lists = capture("lists");
  CHECK(lists["validated"] == true);
  CHECK(pools_found_through(lists, "pointer") == 4);
  CHECK(lists["bytes"] < 5 * pool_bytes);
  check_identical("lists");
  CHECK_THAT(sandbox.tuner_json({"init", "lists"}, 2)["error"], has("follows pointers"));
}

TEST_CASE_METHOD(Capturing, "the probe widens a guess that misses memory", "[gpu]") {
  for (const auto& [way, pools] :
       {std::pair("hidden_lists", 4), {"hidden_updates", 4}, {"map_in_memory", 1}}) {
    INFO(way);
    CHECK(pools_found_through(capture(way), "probe") == pools);
    check_identical(way);
  }
  const Json only_launch = capture("hidden_update", "0", 1);
  CHECK_THAT(only_launch["notices"][0], has("read and overwrote"));
  CHECK_FALSE(exists(sandbox / "hidden_update"));
}

TEST_CASE_METHOD(Capturing, "a capture holds module data, pooled and pinned memory", "[gpu]") {
  capture("module_data", "1");
  check_identical("module_data");
}

TEST_CASE_METHOD(Capturing, "a sum by atomics is compared within its spread", "[gpu]") {
  capture("sums");
  const Json relaunched = sandbox.tuner_json({"relaunch", "sums"});
  CHECK(relaunched["identical"] == false);
  CHECK(relaunched["deterministic"] == false);
  CHECK(relaunched["within_spread"] == true);
}

TEST_CASE_METHOD(Capturing, "relaunch says what it cannot run or reproduce", "[gpu]") {
  capture("blend");
  const tracer::CaptureFolder original(sandbox / "blend");
  const auto relaunch_changed = [&](const char* name, int status, const auto& change) {
    const tracer::CaptureWriter writer(sandbox / name);
    tracer::Capture changed = original.capture();
    for (const tracer::CapturedBuffer& buffer : changed.buffers) {
      for (const std::string& checksum : buffer.before) writer.add_chunk(original.chunk(checksum));
      for (const std::string& checksum : buffer.after) writer.add_chunk(original.chunk(checksum));
    }
    change(changed);
    writer.finish(changed);
    return sandbox.tuner_json({"relaunch", name}, status);
  };
  CHECK(relaunch_changed("other_share", 1, [](auto& changed) {
          ++changed.parameters.at(17);
        }).at("deterministic") == true);
  CHECK_THAT(relaunch_changed("bare", 1, [](auto& changed) { changed.buffers.clear(); })["failure"],
             has("illegal"));
  CHECK_THAT(relaunch_changed("ampere", 2, [](auto& changed) { changed.sm_version = 80; })["error"],
             has("code for sm_80"));
  const auto grow = [](tracer::Capture& changed) {
    constexpr std::uint64_t tebibyte = std::uint64_t{1} << 40;
    changed.buffers = {{.range = {16 * tebibyte, tebibyte},
                        .before = std::vector(tebibyte / tracer::chunk_bytes, std::string("0"))}};
  };
  CHECK_THAT(relaunch_changed("huge", 3, grow)["error"], has("needs 1.0 TiB"));
}

TEST_CASE_METHOD(Capturing, "trace, diff and init work on a capture", "[gpu]") {
  capture("blend");
  const Json traced = sandbox.tuner_json({"trace", "-o", "traces", "blend"});
  CHECK(traced["traces"].at(0)["kernel"] == "blend");
  CHECK(traced["traces"].at(0)["records"] > 0);
  CHECK(sandbox.tuner_json({"diff", "blend", "traces"}).contains("gaps"));

  sandbox.write("blend.cu", shipped("test-programs/blend.cu"));
  sandbox.tuner_json({"init", "blend", "--source", "blend.cu"});
  CHECK(sandbox.tuner_json({"judge", "blend_task/task.yaml", "blend_task/seed.cu"})["verdict"] ==
        "correct");
  sandbox.write("wrong.cu", replaced(read_file(sandbox / "blend_task/seed.cu"), "+ y[at]", ""));
  CHECK(sandbox.tuner_json({"judge", "blend_task/task.yaml", "wrong.cu"}, 1)["verdict"] ==
        "wrong_answer");
}

TEST_CASE_METHOD(Capturing, "a capture's task judges integers, on the program's alignment",
                 "[gpu]") {
  capture("quantize");
  sandbox.write("quantize.cu", shipped("test-programs/quantize.cu"));
  sandbox.tuner_json({"init", "quantize", "--source", "quantize.cu"});
  const std::string seed = read_file(sandbox / "quantize_task/seed.cu");
  const auto verdict = [&](const std::string& source, int status) {
    sandbox.write("kernel.cu", source);
    return sandbox.tuner_json({"judge", "quantize_task/task.yaml", "kernel.cu", "--tracer", "none"},
                              status)["verdict"];
  };
  CHECK(verdict(seed, 0) == "correct");
  CHECK(verdict(replaced(seed, "codes[at] = __float2int_rn(8 * value);", ""), 1) == "wrong_answer");
  CHECK(verdict(replaced(seed, "const float value = x[at];",
                         "const float4 four = reinterpret_cast<const float4*>(x)[at / 4];"
                         "const float value = at % 4 == 0 ? four.x : at % 4 == 1 ? four.y : at % 4 "
                         "== 2 ? four.z : four.w;"),
                1) == "crash");
}

}  // namespace
}  // namespace tuner::test
