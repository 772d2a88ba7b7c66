// The cause `l2_misses` with and without hardware counters, on made-up metrics.
#include <algorithm>

#include "platform/json.hpp"
#include "tests/support/catch.hpp"
#include "tracer/causes/suspects.hpp"

namespace tuner::test {
namespace {

/// A kernel that loads its data several times, on a GPU with 50 MB of L2 and 4 TB/s of DRAM.
struct RepeatedLoads {
  static constexpr std::uint64_t megabyte = 1'000'000;

  RepeatedLoads(std::uint64_t megabytes, std::uint64_t times, double microseconds) {
    metrics.peaks.l2_bytes = 50 * megabyte;
    metrics.peaks.l2_bytes_per_second = 8e12;
    metrics.peaks.sm_megahertz = 2000;
    metrics.peaks.streams = {{.bytes = 1000 * megabyte, .copy_microseconds = 250}};
    metrics.occupancy.sms = 132;
    metrics.occupancy.blocks = 8;
    metrics.microseconds = microseconds;
    metrics.touched.read = megabytes * megabyte;
    tracer::InstructionCounts& load = metrics.instructions.emplace_back();
    load.opcode = "LDG.E.128";
    load.kind = tracer::InstructionKind::global_load;
    load.lane_bytes = 16;
    load.lanes = load.addresses = times * metrics.touched.read / 16;
    load.executions = load.lanes / 32;
    load.sectors = load.lanes / 2;
    load.wavefronts = load.lanes / 8;
  }

  RepeatedLoads& with_dram(std::uint64_t read_megabytes, std::uint64_t written_megabytes = 0) {
    metrics.dram = {.read = read_megabytes * megabyte, .written = written_megabytes * megabyte};
    return *this;
  }

  tracer::Trace trace() const {
    tracer::Trace made;
    made.blocks = 1056;
    made.warps_per_block = 8;
    made.metrics = metrics;
    return made;
  }

  /// The suspect's `worst` is not to be used.
  tracer::Suspect suspect(tracer::Cause cause = tracer::Cause::l2_misses) const {
    const tracer::Trace traced = trace();
    const auto suspects = find_reuse_suspects(tracer::Workload(traced));
    const auto found = std::ranges::find(suspects, cause, &tracer::Suspect::cause);
    return found == suspects.end() ? tracer::Suspect{} : *found;
  }

  bool raises(tracer::Cause cause) const { return suspect(cause).cause == cause; }

  bool wants_counters() const { return may_miss_l2(tracer::Workload(trace())); }

  tracer::Metrics metrics;
};

TEST_CASE("without hardware counters, L2 misses are inferred from DRAM's rate") {
  const RepeatedLoads kernel(250, 4, 250);
  CHECK(kernel.suspect().estimated_share == Approx(0.75));
  CHECK_THAT(kernel.suspect().evidence, has("which is DRAM's rate") && !has("counters"));
  CHECK_FALSE(kernel.raises(tracer::Cause::small_tiles));
  CHECK_FALSE(RepeatedLoads(250, 4, 500).raises(tracer::Cause::l2_misses));
}

TEST_CASE("counted L2 misses cost the time of the excess bytes") {
  const RepeatedLoads kernel = RepeatedLoads(250, 4, 250).with_dram(1000);
  CHECK(kernel.suspect().estimated_share == Approx(0.75));
  CHECK_THAT(kernel.suspect().evidence,
             has("hardware counters saw 1000.0 MB read from DRAM, 4.0 times the 250.0 MB"));
  CHECK_FALSE(kernel.raises(tracer::Cause::small_tiles));
  CHECK(RepeatedLoads(250, 4, 500).with_dram(750, 100).suspect().estimated_share == Approx(0.25));
  // DRAM cannot be busy for longer than the kernel runs.
  CHECK(RepeatedLoads(250, 4, 200).with_dram(1000).suspect().estimated_share == Approx(0.75));
}

TEST_CASE("hardware counters that show no excess overrule the inference") {
  RepeatedLoads kernel(250, 4, 250);
  CHECK_FALSE(kernel.with_dram(0).raises(tracer::Cause::l2_misses));
  CHECK_FALSE(kernel.with_dram(374).raises(tracer::Cause::l2_misses));
  CHECK(kernel.with_dram(375).raises(tracer::Cause::l2_misses));
  kernel.metrics.tensor_map_bytes = 100 * RepeatedLoads::megabyte;
  CHECK_FALSE(kernel.raises(tracer::Cause::l2_misses));
}

TEST_CASE("counted L2 misses that cost little do not hide small tiles") {
  const RepeatedLoads kernel = RepeatedLoads(100, 64, 1000).with_dram(200);
  CHECK(kernel.suspect().estimated_share == Approx(0.025));
  CHECK(kernel.raises(tracer::Cause::small_tiles));
}

TEST_CASE("hardware counters are wanted only for repeated loads of over half of L2") {
  CHECK(RepeatedLoads(26, 2, 100).wants_counters());
  CHECK_FALSE(RepeatedLoads(25, 2, 100).wants_counters());
  CHECK_FALSE(RepeatedLoads(250, 1, 100).wants_counters());
}

TEST_CASE("DRAM's bytes are an optional key of the metrics") {
  RepeatedLoads kernel(250, 4, 250);
  const Json without = kernel.metrics;
  CHECK_FALSE(without.contains("dram"));
  CHECK_FALSE(without.get<tracer::Metrics>().dram);
  const Json with = kernel.with_dram(5000, 7).metrics;
  const auto dram = with.get<tracer::Metrics>().dram.value_or(tracer::DramBytes{});
  CHECK(dram.read == 5'000'000'000);
  CHECK(dram.written == 7'000'000);
}

}  // namespace
}  // namespace tuner::test
