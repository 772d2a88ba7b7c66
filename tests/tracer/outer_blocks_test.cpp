#include "tracer/nvidia/rewrite/outer_blocks.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tracer/nvidia/binary/renaming.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

std::optional<Bytes> outer_blocks_of(const std::string& body, const LaunchShape& shape,
                                     const std::string& architecture = "sm_90a") {
  const Cubin cubin = compile("extern \"C\" __global__ void kernel(unsigned* words) {" + body + "}",
                              {}, architecture);
  return keep_outer_blocks(cubin, *cubin.find_kernel("kernel"), decode(cubin).at("kernel"), shape);
}

constexpr const char* streams = "words[blockIdx.x] = __ldcg(words + threadIdx.x);";

TEST_CASE("all blocks but those of the first and the last cluster branch to the kernel's exit") {
  const std::string architecture = GENERATE("sm_80", "sm_90a", "sm_120");
  const auto outer =
      outer_blocks_of(streams, {.grid = {132, 5, 1}, .cluster_blocks = 2}, architecture);
  REQUIRE(outer);
  const Code code = decode(Cubin(outer.value_or(""))).at("kernel");
  std::vector<std::string> comparisons;
  for (std::size_t at = 0; at < 12; ++at) {
    if (code[at].family() == "ISETP") comparisons.push_back(code[at].operands);
    if (code[at].family() != "BRA") continue;
    CHECK_THAT(text_of(code[at]), has("@P1 BRA"));
    CHECK(text_of(code.at(jump_targets(code, at).at(0))).starts_with("EXIT"));
  }
  CHECK(comparisons == std::vector<std::string>{"P0, PT, R0, 0x2, PT", "P0, PT, R1, 0x1, P0",
                                                "P0, PT, R2, 0x1, P0", "P1, PT, R0, 0x82, !P0",
                                                "P1, PT, R1, 0x4, !P0", "P1, PT, R2, 0x0, !P0"});
}

TEST_CASE("a renamed kernel keeps its code, and others that end with its name keep theirs") {
  const Cubin cubin = compile(R"(extern "C" __global__ void sum(float* x) { *x += 1; }
                                 extern "C" __global__ void cumsum(float* x) { *x += 2; })");
  const Cubin copy(with_name_of_copy(cubin, "sum"));
  CHECK(copy.find_kernel("sum") == nullptr);
  CHECK(copy.find_kernel("cumsum") != nullptr);
  CHECK(copy.elf().find_section(".nv.info." + name_of_copy("sum")));
  CHECK(decode(copy).at(name_of_copy("sum")).size() == decode(cubin).at("sum").size());
}

TEST_CASE("blocks that may depend on each other all keep running") {
  const std::string body =
      GENERATE("words[atomicAdd(words, 1)] = 1;",
               "volatile unsigned* flag = words + blockIdx.x; while (*flag == 0) {} flag[1] = 1;",
               "while (__ldcg(words) == 0) __threadfence();");
  CHECK_FALSE(outer_blocks_of(body, {.grid = {132, 1, 1}}));
}

}  // namespace
}  // namespace tuner::test
