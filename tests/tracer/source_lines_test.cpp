#include "tracer/nvidia/decode/source_lines.hpp"

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;
using LineNumbers = std::vector<std::uint32_t>;

TEST_CASE("an instruction has its line, and the calls that it was inlined through") {
  const Cubin cubin =
      compile_test_kernels("inlined.cu", GENERATE("sm_70", "sm_90", "sm_120"), {"-lineinfo"});
  const Kernel& kernel = *cubin.find_kernel("nested");
  const Code code = tracer::nvidia::decode(cubin, kernel, nvdisasm());
  const std::vector<InlineChain> chains = read_source_lines(cubin, kernel, nvdisasm());
  REQUIRE(chains.size() == code.size());
  const auto lines_of = [&](Operation operation) {
    const auto found = std::ranges::find(code, operation, &Instruction::operation);
    LineNumbers lines;
    for (const SourceLine& place : chains.at(static_cast<std::size_t>(found - code.begin()))) {
      CHECK(Path(place.file).filename() == "kernel.cu");
      lines.push_back(place.line);
    }
    return lines;
  };
  CHECK(lines_of(Operation::exponential) == LineNumbers{2, 4, 7});
  CHECK(lines_of(Operation::global_store) == LineNumbers{8});
  // The slow path of the division is ptxas's own.
  CHECK(lines_of(Operation::return_from_call).empty());
}

TEST_CASE("without line information, every chain is empty") {
  const Cubin cubin = compile_test_kernels("inlined.cu", "sm_90");
  const Kernel& kernel = *cubin.find_kernel("nested");
  CHECK(read_source_lines(cubin, kernel, nvdisasm()) ==
        std::vector<InlineChain>(cubin.code(kernel).size() / instruction_bytes));
}

}  // namespace
}  // namespace tuner::test
