#include "tests/support/programs.hpp"

#include "harness/build/toolchain.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {

Path build_program(const std::string& source, std::vector<std::string> arguments,
                   const std::vector<std::string>& search_arguments) {
  arguments.insert(arguments.end(), {"-w", "main.cu", "-o", "program"});
  const auto built = harness::Toolchain("sm_90a").build(
      {.files = {{"main.cu", source},
                 {"jumps.cu", shipped("test-kernels/jumps.cu")},
                 {"blend.cu", shipped("test-programs/blend.cu")},
                 {"quantize.cu", shipped("test-programs/quantize.cu")}},
       .arguments = arguments,
       .search_arguments = search_arguments,
       .outputs = {"program"},
       .deadline = std::chrono::minutes(10)});
  if (const auto* error = std::get_if<harness::CompileError>(&built)) FAIL(error->log);
  return std::get<Path>(built) / "program";
}

}  // namespace tuner::test
