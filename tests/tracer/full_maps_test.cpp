#include "tracer/session/full_maps.hpp"

#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

TEST_CASE("distinct bytes beyond a full map come from the requests and the buffers' sizes") {
  using namespace tracer;
  constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;
  const auto read_gibibytes = [](std::uint64_t mapped, std::uint64_t asked, std::uint64_t buffers) {
    const std::vector<InstructionCounts> counts{
        {.opcode = "LDG", .kind = InstructionKind::global_load, .sectors = asked * gibibyte / 32}};
    return beyond_full_maps({.read = mapped * gibibyte}, counts, {.read = buffers * gibibyte})
               .read /
           gibibyte;
  };
  CHECK(read_gibibytes(4, 6, 8) == 6);
  CHECK(read_gibibytes(4, 18, 8) == 8);
  CHECK(read_gibibytes(2, 18, 8) == 2);
  CHECK(read_gibibytes(4, 18, 0) == 4);
}

}  // namespace
}  // namespace tuner::test
