// `inspect` and `splice` on AMD's binaries.
#include <random>

#include "tests/amd/code_objects.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/amd/splice/body.hpp"

namespace tuner::test::amd {
namespace {

TEST_CASE(
    "splice writes a code object that is the original once the listed offsets are taken out") {
  const Sandbox sandbox;
  const CodeObject before = compile_kernels(GENERATE(from_range(target_names())));
  sandbox.write("a.co", before.elf().bytes());
  const Json result = sandbox.tuner_json({"splice", "a.co", "-o", "b.co"});
  CHECK_THAT(result["notice"].get<std::string>(), has("never run on hardware"));
  CHECK(result["kernels"].size() + result["refused"].size() == before.kernels().size());
  for (const Json& refused : result["refused"]) {
    CHECK(refused["target"] == "gfx1200");
    CHECK(refused["name"] == "crowded");
  }
  const CodeObject after(read_file(sandbox / "b.co"));
  for (const Json& kernel : result["kernels"]) {
    Code left = decode_kernel(after, *after.find_kernel(kernel["name"].get<std::string>()));
    std::erase_if(left, [&](const Instruction& each) {
      return std::ranges::count(kernel["inserted"], Json(each.offset)) > 0;
    });
    CHECK(std::ranges::equal(
        left, decode_kernel(before, *before.find_kernel(kernel["name"].get<std::string>())), {},
        &Instruction::mnemonic, &Instruction::mnemonic));
  }
  const Completion read_back = run({.program = find_on_path("llvm-readelf-22").value_or(""),
                                    .arguments = {"--all", sandbox / "b.co"}});
  CHECK(read_back.err.empty());
  CHECK_THAT(read_back.out, has("amdhsa.kernels"));
}

TEST_CASE("bundles are read plain and compressed, alone and in a library") {
  const Sandbox sandbox;
  const std::string form = GENERATE("--offload-device-only", "-shared");
  const std::string packing = GENERATE("--offload-compress", "--no-offload-compress");
  const Bytes file = compile_file("gfx90a", {"--offload-arch=gfx1100", "-fPIC", form, packing});
  REQUIRE((file.find("CCOB") != Bytes::npos) == (packing == "--offload-compress"));
  sandbox.write("file", file);
  CHECK(sandbox.tuner_json({"inspect", "file", "--kernel", "ragged"})["kernels"].size() == 2);
  const Json one =
      sandbox.tuner_json({"inspect", "file", "--kernel", "ragged", "--target", "gfx90a"});
  REQUIRE(one["kernels"].size() == 1);
  CHECK(one["kernels"][0]["target"] == "gfx90a");
  CHECK(sandbox.tuner_json({"splice", "file", "-o", "newest"})["kernels"][0]["target"] ==
        "gfx1100");
  CHECK_THAT(sandbox.tuner({"inspect", "file"}).out, has("never run on hardware"));
}

TEST_CASE("a damaged AMD binary gets exit 2, and never a crash") {
  const Sandbox sandbox;
  const std::string form =
      GENERATE("--no-gpu-bundle-output", "--offload-compress", "--no-offload-compress");
  const Bytes whole = compile_file("gfx1030", {"--offload-device-only", form});
  for (const std::size_t size : {std::size_t{40}, whole.size() / 2, whole.size() - 9}) {
    sandbox.write("cut", whole.substr(0, size));
    CHECK_THAT(sandbox.tuner_json({"inspect", "cut"}, 2)["error"].get<std::string>(), has("cut"));
  }
  std::mt19937 random(8);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 25; ++round) {
    Bytes changed = whole;
    for (int flip = 0; flip < 20; ++flip) {
      changed[random() % changed.size()] = static_cast<char>(random());
    }
    sandbox.write("changed", changed);
    const Completion result = sandbox.tuner({"splice", "changed", "-o", "out"});
    INFO(round << result.err);
    CHECK_THAT(result.describe(), Catch::Matchers::Matches("exited with status [012]"));
  }
}

TEST_CASE("every kernel of rocRAND is spliced and verified") {
  const Path library = "/usr/lib/x86_64-linux-gnu/librocrand.so.1";
  if (!exists(library)) skip("Debian's librocrand1");
  const Sandbox sandbox;
  const std::string probes = GENERATE("schedule", "pipeline", "memory");
  for (const char* target : {"gfx908", "gfx90a", "gfx1030"}) {
    const Json result =
        sandbox.tuner_json({"inspect", library, "--target", target, "--probes", probes});
    INFO(target << result["refused"]);
    CHECK(result["kernels"].size() > 50);
    CHECK(result["refused"].empty());
  }
}

}  // namespace
}  // namespace tuner::test::amd
