#include <bit>
#include <random>

#include "harness/gpus/chip_maps.hpp"
#include "platform/compression.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"
#include "tests/support/catch.hpp"
#include "tracer/diagnose/explanation.hpp"
#include "tracer/records/timeline.hpp"
#include "tracer/report/chip_text.hpp"
#include "tracer/report/text.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using tracer::Chip;

constexpr std::uint32_t sms = 18;
constexpr std::uint32_t mask = 0x53000;

/// Pairs are dealt in turn to four groups, and the last pair joins no larger cluster. Odd groups
/// are in the other partition. One reading in a hundred is disturbed.
Survey made_up_survey(std::uint32_t far_cycles, std::uint32_t seed = 1) {
  Survey survey{"made up", "0", {{16, 17}}, lines_to_survey(), {}};
  std::mt19937 random(seed);
  for (std::uint32_t id = 0; id < sms; ++id) {
    if (id < 8) survey.clusters.insert({id, id ^ 1U, id + 8});
    SmTimings& sm = survey.sms.emplace_back(SmTimings{id, {}, {}, {}});
    for (const std::uint32_t offset : survey.line_offsets) {
      const auto home =
          static_cast<std::uint32_t>(std::popcount(offset & mask)) + offset / Chip::page_bytes;
      const auto noise = static_cast<std::uint32_t>(random() % 100 == 0 ? 5000 : random() % 41);
      const std::uint32_t cycles = (home % 2 == id / 2 % 2 ? 280 : far_cycles) + noise;
      sm.atomic.push_back(cycles);
      sm.l2.push_back(cycles - 50);
      sm.memory.push_back(cycles + 300);
    }
  }
  return survey;
}

/// One block on each of the first `used` SMs, whose time and steps `life` gives.
Trace launch_on(std::uint32_t used, auto life) {
  Trace trace;
  trace.chip = map_chip(made_up_survey(480));
  trace.blocks = used;
  for (std::uint32_t sm = 0; sm < used; ++sm) {
    const auto [nanoseconds, steps] = life(sm);
    trace.block_times.push_back({sm, sm, {0, nanoseconds}, steps});
  }
  normalise_timeline(trace, sms);
  return trace;
}

Cause tail_cause(const Trace& trace) {
  for (const Finding& finding : explain(trace).findings) {
    if (finding.phase == nullptr) return finding.cause;
  }
  return Cause::math;
}

TEST_CASE(
    "a survey gives groups, partitions, latencies and the rule for pages, whatever its noise") {
  const Chip chip = map_chip(made_up_survey(480, GENERATE(1U, 2U, 3U)));
  for (const SmPlace& sm : chip.sms) {
    CHECK(sm.group == (sm.id < 16 ? std::optional(sm.id / 2 % 4) : std::nullopt));
    CHECK(sm.partition == sm.id / 2 % 2);
  }
  CHECK(chip.l2.near_cycles == Approx(250).margin(3));
  CHECK(chip.memory.far_cycles.value_or(0) == Approx(800).margin(3));
  CHECK(chip.partition_mask == mask);
  CHECK_THAT(describe(chip), has("4  0-1 8-9") && has("unknown  0") && has("0x53000"));
  CHECK(Json(chip).get<Chip>().sms == chip.sms);

  const ChipMap map = harness::map_for_kernels(chip);
  CHECK(std::tuple(map.groups, map.partitions, map.group[17], map.partition[3]) ==
        std::tuple(5U, 2U, 4, 1));
}

TEST_CASE("a survey that was recorded on an H100 gives that chip's map") {
  const Path file = installation::shared("results/chips/h100-survey.json.zst");
  const Chip chip = map_chip(Json::parse(decompress(read_file(file))));
  std::vector<std::size_t> sizes;
  std::size_t in_first_half = 0;
  for (const SmGroup& each : chip.groups()) {
    sizes.push_back(each.sms.size());
    if (each.partition == 0U) in_first_half += each.sms.size();
  }
  CHECK(sizes == std::vector<std::size_t>{8, 16, 16, 16, 16, 16, 18, 18, 8});
  CHECK(in_first_half == 66);
  CHECK(chip.partition_mask == 0xb3000U);
  CHECK(chip.l2.far_cycles > 1.5 * chip.l2.near_cycles);
}

TEST_CASE("what a survey cannot tell apart stays unknown") {
  Survey survey = made_up_survey(GENERATE(280U, 330U));
  survey.clusters.clear();
  const Chip even = map_chip(survey);
  for (const SmPlace& sm : even.sms) CHECK(sm == SmPlace{sm.id});
  CHECK_FALSE((even.l2.far_cycles || even.partition_mask));
  CHECK_THAT(describe(even), has("No partitions"));
  CHECK(harness::map_for_kernels(even).partitions == 1);

  survey = made_up_survey(480);
  std::ranges::rotate(survey.sms[5].atomic, survey.sms[5].atomic.begin() + 20);
  for (SmTimings& sm : survey.sms) sm.atomic.back() = 800 - sm.atomic.back();
  const Chip odd = map_chip(survey);
  CHECK_FALSE(odd.sms[5].partition);
  CHECK(odd.sms[4].partition == 0U);
  CHECK_FALSE(odd.partition_mask);
}

TEST_CASE("a straggler is the chip's doing only if its whole GPC is slow at the same work") {
  using Life = std::pair<std::uint64_t, std::uint64_t>;
  const auto in_group_2 = [](std::uint32_t sm) { return sm / 2 % 4 == 2; };
  const Trace slow_group = launch_on(
      sms, [&](std::uint32_t sm) { return Life((in_group_2(sm) ? 110'000 : 100'000) + sm, 50); });
  CHECK(tail_cause(slow_group) == Cause::uneven_chip);
  CHECK_THAT(describe(explain(slow_group)),
             has("the 4 SMs of its GPC take 7.6% longer") && has(" 4 of  4"));

  const std::uint64_t steps = GENERATE(45U, 60U);
  CHECK(tail_cause(launch_on(sms, [&](std::uint32_t sm) {
          return in_group_2(sm) ? Life(130'000, steps) : Life(100'000, 50);
        })) == Cause::imbalance);
  CHECK(tail_cause(launch_on(sms, [](std::uint32_t sm) {
          return Life(sm == 4 ? 120'000 : 100'000, 50);
        })) == Cause::imbalance);
}

TEST_CASE("SMs that no cluster reaches are not put down to a small grid") {
  Trace trace = launch_on(16, [](std::uint32_t /*sm*/) { return std::pair(100'000U, 50U); });
  trace.cluster_blocks = 4;
  CHECK(tail_cause(trace) == Cause::small_grid);
  trace.blocks = 64;
  const Trace stored = Json(trace);
  const std::vector<Finding> findings = explain(stored).findings;
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].cause == Cause::cluster_size);
  CHECK(findings[0].gain_share == Approx(2.0 / sms));
}

}  // namespace
}  // namespace tuner::test
