#include <random>
#include <sstream>

#include "platform/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/made_up_records.hpp"
#include "tracer/report/stalls.hpp"
#include "tracer/report/text.hpp"
#include "tracer/trace/trace_file.hpp"
#include "tracer/trace/tracks.hpp"

namespace tuner::test {
namespace {

using namespace tracer;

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
  CHECK(trace.sm_megahertz == Approx(1000));
  const SmTracks sm = tracks_on(trace, 0);
  CHECK(sm.tracks.at(1).warp->start_clock == start);
  CHECK(sm.tracks[1].phase(4)->name == "wait data");
  CHECK(sm.tracks[1].edges.at(4) == 1001);
}

TEST_CASE("every record is either read or counted as lost") {
  const std::uint32_t turns = GENERATE(13U, 14U, 15U, 16U, 17U, 31U, 100U);
  const Trace trace = summarise({ring_of(consumer_tag, turns, 0)});
  CHECK(trace.records == std::min(turns, 15U) + 1);
  CHECK(trace.records + trace.lost_records == turns + 1);
  CHECK(trace.roles.at(0).phases.at(2).max_cycles == 700);  // No interval spans a gap.
}

TEST_CASE("a warp that never ended, a stray tag and a stray stamp are all counted") {
  Ring stray = ring_of(consumer_tag, 6, 0);
  stray[2UL * 16] = 999;
  stray[5UL * 16] = producer_tag;
  const Trace trace = summarise({Ring(stray.size()), stray});
  CHECK(trace.lost_records == 2);
  CHECK(trace.unmatched_stamps == 2);
}

TEST_CASE("a site that was passed by is told from its stale word") {
  Ring ring = ring_of(consumer_tag, 4, 5000);
  ring[2UL * 16 + 2] = GENERATE(5101U, 5301U, 0x3f800000U);
  const Trace trace = summarise({ring});
  CHECK(trace.unmatched_stamps == 0);
  CHECK(trace.roles.at(0).phases.at(0).count == 3);
  CHECK(trace.roles.at(0).phases.back().name == "short cut");
  CHECK(trace.roles.at(0).phases.back().total_cycles == 300);
}

TEST_CASE("threads that share the warps add up to the same") {
  const Trace trace = summarise(std::vector(30000, ring_of(consumer_tag, 12, 0)), 3);
  CHECK(trace.records == 30000UL * 13);
  CHECK(trace.roles.at(0).total_cycles == 30000UL * 12000);
  CHECK(trace.roles.at(0).phases.at(0).median_cycles == 100);
  CHECK(trace.block_times.at(99).block == 99);
}

TEST_CASE("diagnostic words say where each warp's lanes last were") {
  ProbeTable table = two_roles();
  table.kind = ProbeKind::diagnostic;
  Ring words(std::size_t{4} * 32);
  std::fill_n(words.begin(), 64, exit_tag << diagnostic_tag_shift);
  words[40] = words[70] = (producer_tag << diagnostic_tag_shift) + 32;
  Trace trace = read_records(table, {{{2, 1, 1}, {64, 1, 1}}, 4, 128, 0}, source_of(words), {});
  trace.ending = Ending::hang;
  CHECK_THAT(describe(explain(trace)),
             has("HUNG; 1 warps had exited, and 1 had not started") &&
                 has("2 warps in issue loads from 0x0210: block 0 warp 1; block 1 warp 0\n"));
}

TEST_CASE("a tensor map is read from its bytes") {
  // Recorded from cuTensorMapEncodeTiled on an H100: 32-bit elements, every second one of axis 1.
  Ring words{0xa2000000, 0x7fef, 0x1b0, 0x100, 0x1400, 0x12345670, 0,      0,
             0x13f,      0x10,   0x3e8, 2,     0,      0x3f000008, 0x25f01};
  words.resize(32);
  const auto decoded = [&] {
    return decode_tensor_map({reinterpret_cast<const char*>(words.data()), 128});
  };
  const tracer::TensorMap map = decoded().value_or(tracer::TensorMap());
  CHECK(map ==
        tracer::TensorMap{
            0x7fefa2000000, 4, {320, 17, 1001, 3}, {4, 4096, 81920, 0x123456700}, {64, 1, 96, 3}});
  CHECK(map.box_bytes() == 0x12000);
  CHECK(map.address_of(std::vector{-8, 1, 0, 2}) == 0x7fefa2000000 - 32 + 4096 + 2 * 0x123456700);
  words[2] |= 1;
  CHECK_FALSE(decoded());
}

TEST_CASE("a captured address serves the accesses that share it") {
  ProbeTable table;
  table.kind = ProbeKind::memory;
  table.site_offsets = {0, 0x10, 0x20, 0x30};
  table.phases = {
      {0, 1, PhaseKind::mixed, ""}, {1, 2, PhaseKind::mixed, ""}, {2, 3, PhaseKind::mixed, ""}};
  table.records = {
      {0, 1, false, {}}, {1, 1, false, {{1, {{0, 1}}}}}, {3, 2, true, {{2, {{1, 1}, {2, 2}}}}}};
  table.accesses = {{},
                    AccessForm{"LDG", {.lane_bytes = 4, .lane_words = 1, .warp_words = 2}, 1},
                    AccessForm{"STG",
                               {.direction = Direction::store,
                                .lane_bytes = 8,
                                .offset_bytes = -16,
                                .lane_words = 1,
                                .warp_words = 2},
                               1},
                    {}};
  Ring ring(std::size_t{4} * 128);
  std::ranges::copy(Ring{3, 30, 40, 0, 0, 0, 2 * 512, 0, 10}, ring.begin());
  std::ranges::copy(Ring{2, 20, 0, 0, 0, 0, 0, 0, 0b1101, 0x1000, 1}, ring.begin() + 128);
  std::ranges::copy(Ring{0, 9, 777, 9, 20, 9, 40, 9}, ring.begin() + 128 + 64);
  const Trace trace = read_records(table, {{}, 1, 2048, 0}, source_of(ring), {});
  REQUIRE(trace.accesses.size() == 2);
  CHECK(trace.accesses[0].bytes == 12);
  CHECK(trace.accesses[0].sectors == 2);
  CHECK(trace.accesses[1].lowest_address == 0x100000ff0);
  CHECK(trace.accesses[1].highest_address == 0x100001018);
  const Access& store = trace.warps.at(0).accesses.at(1);
  CHECK(store.stride_bytes == 20);
  CHECK(store.offset == 0x20);
  const MemoryUse use = find_memory_use(trace);
  CHECK(use.traffic.at(0).footprint.bytes == 64);
  CHECK(use.orders.at(1).across_lanes.value_or(Stride()).bytes == 20);
  CHECK_THAT(describe(explain(trace)),
             has("loads ask for 12 B in a footprint of 64 B") && has("not coalesced"));
}

TEST_CASE("gaps between blocks, early ends and empty SMs all count as idle") {
  // SM 0 works for 8,000 of 10,000 cycles, SM 1 for 4,000 on a clock of its own, SM 2 not at all.
  const Trace trace =
      summarise({ring_of(consumer_tag, 4, 0, 0), ring_of(consumer_tag, 4, 6000, 0, 6000),
                 ring_of(consumer_tag, 4, 123456789, 1)},
                1, 3);
  CHECK(trace.idle_sm_share == Approx(0.6));
  CHECK(trace.block_times.at(1).span.start_ns == 6000);
  const auto shares = stall_shares(trace);
  CHECK(shares.at("data_wait") == Approx(0.04));
  double total = 0;
  for (const auto& [cause, share] : shares) total += share;
  CHECK(total == Approx(1));
  CHECK_THAT(compare_stalls({{"ours", &trace}}), has("idle_sm") && has("60.0%"));
  tracer::Trace brief = trace;
  tracer::Trace busy = trace;
  brief.microseconds = 10;
  busy.microseconds = 30;
  busy.idle_sm_share = 0;
  CHECK_THAT(compare_stalls({{"ours", &brief}, {"ours", &busy}}), has("6.0 us  15.0%\n"));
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

TEST_CASE("a trace survives JSON, and a version that was never released is refused") {
  Trace trace = summarise({ring_of(consumer_tag, 5, 0)});
  trace.overhead_percent = 1.5;
  Json stored = trace;
  CHECK(stored["roles"][0]["phases"][0]["kind"] == "data_wait");
  CHECK(Json(stored.get<Trace>()) == stored);
  stored["version"] = 2;
  CHECK_THROWS_WITH(stored.get<Trace>(), has("no release wrote"));
  stored["version"] = 4;
  CHECK_THROWS_WITH(stored.get<Trace>(), has("upgrade tuner"));
}

TEST_CASE("a file that is cut anywhere gives what is whole with a warning, or a clear error") {
  const Trace trace = summarise(std::vector(4, ring_of(consumer_tag, 3, 0)), 2);
  const std::string text = write_trace(trace);
  const std::size_t head = text.find('\n');
  for (std::size_t size = 0; size <= text.size(); size += size < head - 20 ? 97 : 1) {
    INFO(size);
    std::istringstream lines(text.substr(0, size));
    if (size < head) {
      REQUIRE_THROWS_WITH(read_trace(lines), has("cut or damaged"));
      continue;
    }
    const ReadTrace read = read_trace(lines);
    REQUIRE(read.trace.records == trace.records);
    REQUIRE(std::ssize(read.trace.warps) == std::ranges::count(text.substr(0, size + 1), '\n') - 1);
    REQUIRE(read.warning.empty() == (read.trace.warps.size() == 4));
  }
}

TEST_CASE("a copy's footprint is the part of its box that lies in the tensor") {
  const tracer::TensorMap map{0x1000, 2, {64, 10}, {2, 256}, {32, 4}};
  Access copy;
  copy.coordinates = {48, 8};
  SectorSet sectors;
  sectors.add(copy, &map);
  sectors.add(copy, &map);
  CHECK(sectors.bytes() == 64);
  copy.coordinates = {-16, -1};
  sectors.add(copy, &map);
  CHECK(sectors.bytes() == 64 + 96);
}

}  // namespace
}  // namespace tuner::test
