// `--value`, from its text to the report.
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "platform/errors.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/made_up_records.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/nvidia/splice/splicer.hpp"
#include "tracer/pictures/perfetto.hpp"
#include "tracer/report/value_text.hpp"
#include "tracer/trace/trace_file.hpp"

namespace tuner::test {
namespace {

using namespace tracer;

TEST_CASE("a value is asked for by a site and a register") {
  CHECK(nvidia::parse_value("0x1a0=R12") == ValueRequest{std::uint64_t{0x1a0}, {false, 12}});
  CHECK(nvidia::parse_value("a=b.cu:7=ur4") == ValueRequest{SourceLine{"a=b.cu", 7}, {true, 4}});
  for (const char* text :
       {"0x1a0", "0x1a0=", "0x1a0=R255", "0x1a0=P0", "0x1a0=R-1", "=R1", "0x1a1=R1"}) {
    CHECK_THROWS_AS(nvidia::parse_value(text), InputError);
  }
}

TEST_CASE("a live register can be recorded, and a dead one is refused") {
  const std::string architecture = GENERATE("sm_80", "sm_90a", "sm_120");
  const nvidia::Cubin cubin = compile(shipped("test-programs/sampled.cu"), {}, architecture);
  const nvidia::Code code = decode(cubin).at("tiles");
  const auto store =
      std::ranges::find(code, nvidia::Operation::global_store, &nvidia::Instruction::operation);
  REQUIRE(store != code.end());
  nvidia::Splicer splicer(nvdisasm());
  const auto splice = [&](std::ptrdiff_t at, const std::string& name) {
    return splicer.splice(
        cubin.bytes(), "tiles", placeholder_rings(),
        {.values = {nvidia::parse_value(fmt::format("{:#x}={}", 16 * at, name))}});
  };
  const std::string stored = store->operands.substr(store->operands.rfind(' ') + 1);
  for (const std::string& name : {stored, std::string("UR4")}) {
    const auto probed = std::get<nvidia::ProbedKernel>(splice(store - code.begin(), name));
    CHECK(probed.plan->table.values.at(0).name == name);
  }
  CHECK_THAT(std::get<Refusal>(splice(1, stored)).reason, has("holds no value there"));
  CHECK_THAT(std::get<Refusal>(splice(1, "R200")).reason, has("never writes it"));
}

TEST_CASE("values are read from between a warp's other records, and are stored and shown") {
  constexpr std::uint32_t slot_words = 16;
  ProbeTable table = two_roles();
  table.values = {{0x40, "R7"}};
  Ring ring = ring_of(consumer_tag, 3, 5000);
  for (const std::uint32_t slot : {2U, 4U}) {
    Ring record{exit_tag + 1, 5000 + 500 * slot, 3 - slot};
    record.resize(slot_words);
    ring.insert(ring.begin() + std::ptrdiff_t{slot} * slot_words, record.begin(), record.end());
    ring[record_word::bytes_written] += 4 * slot_words;
  }
  const Trace read = read_records(table, {.shape = {}, .rings = 1, .ring_bytes = 1024},
                                  source_of(ring), full_retention);
  std::istringstream file(write_trace(read));
  const Trace trace = read_trace(file).trace;
  CHECK(trace.lost_records + trace.unmatched_stamps == 0);
  CHECK(trace.roles.at(0).total_cycles ==
        summarise({ring_of(consumer_tag, 3, 5000)}).roles.at(0).total_cycles);
  CHECK_THAT(describe_values(trace),
             has("R7 at 0x0040: -1 to 1, in 2 passes\n    block 0, warp 0: 1, -1\n"));
  std::ostringstream picture;
  write_perfetto({&trace}, picture);
  CHECK_THAT(picture.str(), has(R"("name":"R7 = -1")"));
}

}  // namespace
}  // namespace tuner::test
