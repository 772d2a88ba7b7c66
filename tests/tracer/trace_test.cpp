#include <random>

#include "platform/json.hpp"
#include "tests/support/catch.hpp"
#include "tracer/report/stalls.hpp"
#include "tracer/report/text.hpp"
#include "tracer/trace/summariser.hpp"

namespace tuner::test {
namespace {

using namespace tracer;

constexpr std::uint32_t consumer_tag = 1;
constexpr std::uint32_t producer_tag = 2;
constexpr std::uint32_t exit_tag = 3;

/// A consumer loops over sites 0, 1 and 2, a producer over 3 and 4, and both exit at 5.
ProbeTable two_roles() {
  using enum PhaseKind;
  return {.site_offsets = {0x100, 0x110, 0x120, 0x200, 0x210, 0x300},
          .phases = {{0, 1, data_wait, "wait data"},
                     {1, 2, tensor_issue, "issue mma-ss"},
                     {2, 0, softmax, "softmax"},
                     {2, 5, memory, "store"},
                     {3, 4, buffer_wait, "wait free buffer"},
                     {4, 3, load_issue, "issue loads"},
                     {4, 5, load_issue, "issue loads"}},
          .record_sites = {{0, 1, 2}, {3, 4}, {5}}};
}

/// Writes as the probes do. A turn takes 1,000 cycles; its stamps are 100 and 300 cycles in.
std::vector<Record> ring_of(std::uint32_t tag, std::uint32_t turns, std::uint32_t clock,
                            std::uint32_t sm = 0, std::uint32_t slots = 16) {
  std::vector<Record> ring(slots);
  for (std::uint32_t turn = 0; turn < turns; ++turn, clock += 1000) {
    ring[(turn + 1) % slots] = {{clock, clock + 100, clock + 300}, tag};
  }
  ring[0] = {{clock, (turns + 1) * 16, sm}, exit_tag};
  return ring;
}

Trace summarise(const std::vector<std::vector<Record>>& warps, std::uint32_t warps_per_block = 1,
                std::uint32_t sm_count = 1) {
  const ProbeTable table = two_roles();
  Summariser summariser(
      table, {warps_per_block, static_cast<std::uint32_t>(warps.size()), 16 * 16, 0}, sm_count);
  for (const std::vector<Record>& ring : warps) summariser.add_warp(ring);
  return summariser.finish();
}

TEST_CASE("records become roles and phases, also while the clock wraps") {
  const std::uint32_t start = GENERATE(0U, 0xffffff00U - 2000);
  const Trace trace =
      summarise({ring_of(producer_tag, 5, start), ring_of(consumer_tag, 5, start)}, 2);
  REQUIRE(trace.roles.size() == 2);
  const RoleTimes& consumer = trace.roles[0];
  CHECK(consumer.name == Role::consumer);
  CHECK(trace.roles[1].name == Role::producer);
  CHECK(consumer.total_cycles == 5000);
  CHECK(consumer.phases.at(0).median_cycles == 100);
  CHECK(consumer.phases.at(2).count == 4);
  CHECK(consumer.phases.at(2).total_cycles == 2800);
  CHECK(trace.records == 12);
  CHECK(trace.lost_records + trace.unmatched_stamps == 0);
  CHECK(trace.idle_sm_share == 0);
  CHECK(trace.first_block.at(1).cycles.at(0) == start);
  CHECK(trace.first_block.at(1).offsets.at(3) == 0x100);
}

TEST_CASE("every record is either read or counted as lost") {
  const std::uint32_t turns = GENERATE(14U, 15U, 16U, 17U, 31U, 100U);
  const Trace trace = summarise({ring_of(consumer_tag, turns, 0)});
  CHECK(trace.records == std::min(turns, 15U) + 1);
  CHECK(trace.records + trace.lost_records == turns + 1);
  CHECK(trace.roles.at(0).phases.at(2).max_cycles == 700);  // No interval spans a gap.
}

TEST_CASE("a warp that never ended, a stray tag and a stray stamp are all counted") {
  std::vector<Record> stray = ring_of(consumer_tag, 6, 0);
  stray[2].tag = 999;
  stray[5].tag = producer_tag;
  const Trace trace = summarise({std::vector<Record>(16), stray});
  CHECK(trace.lost_records == 2);
  CHECK(trace.unmatched_stamps == 2);
}

TEST_CASE("gaps between blocks, early ends and empty SMs all count as idle") {
  // SM 0 works for 8,000 of 10,000 cycles, SM 1 for 4,000 on a clock of its own, SM 2 not at all.
  const Trace trace = summarise({ring_of(consumer_tag, 4, 0, 0), ring_of(consumer_tag, 4, 6000, 0),
                                 ring_of(consumer_tag, 4, 123456789, 1)},
                                1, 3);
  CHECK(trace.idle_sm_share == Approx(0.6));
  const auto shares = stall_shares(trace);
  CHECK(shares.at("data_wait") == Approx(0.04));
  double total = 0;
  for (const auto& [cause, share] : shares) total += share;
  CHECK(total == Approx(1));
}

TEST_CASE("quantiles are at most one part in 64 too low") {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::uint32_t> values(101);
    Histogram histogram;
    for (std::uint32_t& value : values) {
      value = static_cast<std::uint32_t>(random()) >> (trial % 32);
      histogram.add(value);
    }
    std::ranges::sort(values);
    REQUIRE(histogram.quantile(0.5) <= values[50]);
    REQUIRE(histogram.quantile(0.5) >= values[50] - values[50] / 64);
  }
}

TEST_CASE("the report blames the consumers' waits, not the producer's") {
  Trace trace = summarise({ring_of(producer_tag, 10, 0), ring_of(consumer_tag, 5, 0)}, 2);
  trace.microseconds = 200;
  const std::string text = describe_pipeline({"ours", &trace});
  CHECK_THAT(text, has("wait free buffer") && has("overhead not measured, output DIFFERENT"));
  CHECK_THAT(text.substr(text.find("longest waits")),
             has("10.0%  wait data at 0x0100") && !has("free buffer"));
  CHECK_THAT(compare_stalls({{"ours", &trace}}), has("20.0 us  10.0%"));
}

TEST_CASE("a trace survives JSON, and one from a later release is refused") {
  Trace trace = summarise({ring_of(consumer_tag, 5, 0)});
  trace.overhead_percent = 1.5;
  Json stored = trace;
  CHECK(stored["roles"][0]["phases"][0]["kind"] == "data_wait");
  CHECK(Json(stored.get<Trace>()) == stored);
  stored["version"] = 2;
  CHECK_THROWS_WITH(stored.get<Trace>(), has("upgrade tuner"));
}

}  // namespace
}  // namespace tuner::test
