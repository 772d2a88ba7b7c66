// Which blocks record, the kernel with two bodies, and the trace that is read from both.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/made_up_records.hpp"
#include "tracer/diagnose/explanation.hpp"
#include "tracer/model/sample_plan.hpp"
#include "tracer/nvidia/splice/splicer.hpp"
#include "tracer/records/unsampled_blocks.hpp"
#include "tracer/report/text.hpp"

namespace tuner::test {
namespace {

using namespace tracer;

RingLayout layout_on_hopper(const LaunchShape& shape, std::uint32_t blocks_on_sm,
                            std::uint64_t budget_bytes = 1U << 30,
                            ProbeKind kind = ProbeKind::pipeline) {
  RingLayout rings = plan_rings(kind, shape, budget_bytes).placed_in(0x7f1200400000);
  rings.sms = 132;
  rings.blocks_on_sm = blocks_on_sm;
  return rings;
}

ProbeTable table_with_mmas() {
  ProbeTable table = two_roles();
  table.phases[1].facts.mma_flops = 4096;
  return table;
}

std::vector<std::uint32_t> spread_of(const RingLayout& layout) {
  std::vector<std::uint32_t> blocks;
  for (std::uint32_t block = 0; block < layout.shape.blocks(); ++block) {
    if (layout.sample.value_or(BlockSample()).is_spread(block)) blocks.push_back(block);
  }
  return blocks;
}

TEST_CASE("each block that can be sampled has rings of its own, inside the buffer") {
  std::mt19937 random(19);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const auto up_to = [&](std::uint32_t most) {
    return 1 + static_cast<std::uint32_t>(random() % most);
  };
  for (int round = 0; round < 200; ++round) {
    const RingLayout full =
        layout_on_hopper({{132 + up_to(2000), up_to(16), up_to(2)}, {32 * up_to(8), 1, 1}},
                         up_to(8), std::uint64_t{16} << 20 << up_to(6));
    const RingLayout layout =
        plan_sample(round % 2 == 0 ? two_roles() : table_with_mmas(), full).value_or(RingLayout());
    REQUIRE(layout.sample);
    const BlockSample sample = layout.sample.value_or(BlockSample());
    CHECK(layout.address % layout.ring_bytes == 0);
    CHECK(sample.records_address >= full.address);
    CHECK(sample.records_address + full.shape.blocks() * sizeof(BlockRecord) <= layout.address);
    CHECK(layout.address + (std::uint64_t{layout.rings} + 1) * layout.ring_bytes <=
          full.address + (std::uint64_t{full.rings} + 1) * full.ring_bytes);
    std::vector<std::uint32_t> rows;
    for (std::uint32_t block = 0; block < full.shape.blocks(); ++block) {
      if (sample.is_spread(block) || block < sample.watched_blocks) {
        rows.push_back(sample.ring_row(block));
      }
    }
    CHECK(std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end());
    CHECK((rows.back() + 1) * full.shape.warps_per_block() <= layout.rings);
    CHECK(spread_of(layout).size() >= 24);
    CHECK(spread_of(layout).size() <= 161);
  }
}

TEST_CASE("a sample covers all columns of a grid alike, and spares the last wave") {
  for (const std::uint32_t columns : {16U, 32U, 64U}) {
    const RingLayout full = layout_on_hopper({{columns, 64, 2}, {128, 1, 1}}, 2);
    const auto blocks = spread_of(plan_sample(two_roles(), full).value_or(RingLayout()));
    double sum = 0;
    for (const std::uint32_t block : blocks) sum += block % columns + 0.5;
    CHECK(sum / static_cast<double>(blocks.size()) / columns == Approx(0.5).margin(0.03));
    CHECK(blocks.back() < full.shape.blocks() - 264);
  }
}

TEST_CASE("one SM records whole only where blocks share its tensor cores") {
  const auto watched = [](const ProbeTable& table, std::uint32_t blocks_on_sm) {
    const RingLayout full = layout_on_hopper({{8192, 1, 1}, {128, 1, 1}}, blocks_on_sm);
    return plan_sample(table, full)
        .value_or(RingLayout())
        .sample.value_or(BlockSample())
        .watched_blocks;
  };
  CHECK(watched(table_with_mmas(), 2) == 3 * 264);
  CHECK(watched(table_with_mmas(), 1) == 0);
  CHECK(watched(two_roles(), 2) == 0);
}

TEST_CASE("a persistent kernel is sampled in its last blocks") {
  ProbeTable table = two_roles();
  for (const auto& [from, to] : {std::pair(8U, 7U), std::pair(9U, 6U)}) {
    Phase& back = table.phases.emplace_back();
    back.from_site = from;
    back.to_site = to;
  }
  const RingLayout layout =
      plan_sample(table, layout_on_hopper({{132, 1, 1}, {384, 1, 1}}, 1)).value_or(RingLayout());
  const std::vector<std::uint32_t> blocks = spread_of(layout);
  CHECK(blocks == std::vector<std::uint32_t>{119, 121, 122, 124, 126, 127, 129, 131});
  std::set<std::uint32_t> rows;
  for (const std::uint32_t block : blocks) {
    rows.insert(layout.sample.value_or(BlockSample()).ring_row(block));
  }
  CHECK(rows.size() == blocks.size());
  CHECK((*rows.rbegin() + 1) * 12 <= layout.rings);

  table.site_offsets.push_back(70'000);
  CHECK(!plan_sample(table, layout_on_hopper({{132, 1, 1}, {384, 1, 1}}, 1)));
}

TEST_CASE("a grid of one block an SM records in full, unless its rings would be small") {
  const LaunchShape shape{{132, 1, 1}, {384, 1, 1}};
  CHECK(!plan_sample(two_roles(), layout_on_hopper(shape, 1)));
  CHECK(plan_sample(two_roles(), layout_on_hopper(shape, 1, 16U << 20)));
}

TEST_CASE("a sampled kernel branches from its first body to a second with all probes") {
  const auto [architecture, target] = GENERATE(
      std::pair("sm_80", "SM80"), std::pair("sm_90a", "SM90a"), std::pair("sm_120", "SM120"));
  const nvidia::Cubin cubin = compile_test_kernels("jumps.cu", architecture);
  nvidia::Splicer splicer(nvdisasm());
  splicer.expect(cubin, cubin.kernels());
  const RingLayout full = layout_on_hopper({{500, 7, 3}, {96, 1, 1}}, 4);
  // These return from calls, jump through tables and call through pointers.
  for (const std::string name : {"calls", "tables", "pointers", "long_loop"}) {
    INFO(name << " for " << architecture);
    const auto probed = std::get<nvidia::ProbedKernel>(splicer.splice(cubin.bytes(), name, full));
    REQUIRE(probed.rings.sample);
    const nvidia::Cubin joined(probed.spliced.cubin);
    const std::string_view code = joined.code(*joined.find_kernel(name));
    const std::size_t second_bytes = cubin.code(*cubin.find_kernel(name)).size() +
                                     probed.spliced.inserted.size() * nvidia::instruction_bytes;
    const auto lines =
        disassemble_words(code.substr(0, std::size_t{32} * nvidia::instruction_bytes), target);
    CHECK_THAT(fmt::format("{}\n", fmt::join(lines, "\n")),
               has("ISETP.LT.U32.AND P0, PT, R2, ") &&
                   has(fmt::format("@P0 BRA {:#x}\n", code.size() - second_bytes)));
    const auto whole =
        std::get<nvidia::ProbedKernel>(splicer.splice(cubin.bytes(), name, full, {.full = true}));
    CHECK(!whole.rings.sample);
  }
}

TEST_CASE("a short loop gets sites at its ends, and with --full at its head") {
  const nvidia::Cubin cubin = compile_test_kernels("jumps.cu", "sm_90a");
  nvidia::Splicer splicer(nvdisasm());
  const auto repeats = [&](bool full) {
    const ProbeTable table =
        std::get<nvidia::ProbedKernel>(
            splicer.splice(cubin.bytes(), "long_loop", placeholder_rings(), {.full = full}))
            .plan->table;
    CHECK(table.counts_iterations == full);
    return std::ranges::any_of(table.phases,
                               [](const Phase& phase) { return phase.to_site <= phase.from_site; });
  };
  CHECK(repeats(true));
  CHECK(!repeats(false));
}

RingLayout sample_on_four_sms() {
  RingLayout full = plan_rings(ProbeKind::pipeline, {{400, 1, 1}, {32, 1, 1}}, 1U << 18);
  full.sms = 4;
  full.blocks_on_sm = 1;
  return plan_sample(two_roles(), full).value_or(RingLayout());
}

/// 400 blocks of one warp on 4 SMs, one after another, each `turns_of(block)` microseconds long.
/// A sampled block lives twice as long. The global timer's low word wraps around on the way.
Trace read_sample(const std::function<std::uint32_t(std::uint32_t)>& turns_of) {
  const RingLayout layout = sample_on_four_sms();
  const BlockSample sample = layout.sample.value_or(BlockSample());
  Ring memory((1U << 18) / 4);
  std::array<std::uint64_t, 4> free_at{};
  free_at.fill((std::uint64_t{8} << 32) - 100'000);
  for (std::uint32_t block = 0; block < layout.shape.blocks(); ++block) {
    const auto sm = static_cast<std::uint32_t>(std::ranges::min_element(free_at) - free_at.begin());
    const std::uint32_t turns = turns_of(block);
    const auto entry = static_cast<std::uint32_t>(free_at.at(sm));
    free_at.at(sm) += std::uint64_t{turns} * (sample.is_spread(block) ? 1000 : 500);
    if (sample.is_spread(block)) {
      Ring ring = ring_of(consumer_tag, turns, 0, sm, entry, layout.ring_bytes / 64);
      ring[record_word::global_time + 1] = static_cast<std::uint32_t>(free_at.at(sm) >> 32);
      std::ranges::copy(
          ring,
          &memory[(layout.address + std::uint64_t{sample.ring_row(block)} * layout.ring_bytes) /
                  4]);
    } else {
      const BlockRecord record{static_cast<std::uint32_t>(free_at.at(sm)), entry, sm};
      std::memcpy(&memory[sample.records_address / 4 + block * sizeof(record) / 4], &record,
                  sizeof(record));
    }
  }
  return read_records(two_roles(), layout, source_of(memory, 4), full_retention);
}

std::uint64_t passes_through(const Trace& trace, const std::string& phase) {
  return std::ranges::find(trace.roles.at(0).phases, phase, &PhaseTimes::name)->count;
}

TEST_CASE("a sample's counts are scaled to all blocks, and an unsampled straggler is seen") {
  const Trace trace = read_sample([](std::uint32_t block) { return block == 397 ? 600 : 4; });
  CHECK(trace.lost_records == 0);
  CHECK(trace.roles.at(0).warps == 400);
  CHECK(passes_through(trace, "wait data") == 1600);
  CHECK(trace.block_times.size() == 400);
  CHECK(trace.block_sample.value_or(SampledBlocks()).slowdown_percent == Approx(100));
  CHECK(trace.schedule.value_or(Schedule()).last_life_ns == 300'000);
  CHECK(trace.span_ns < 520'000);

  const Explanation explanation = explain(trace);
  CHECK(explanation.findings.at(0).cause == Cause::imbalance);
  // Steps are unknown for most blocks, so the report may not say that all SMs got the same work.
  CHECK_THAT(describe(explanation), has("a sample of ") &&
                                        has("slowed the sampled blocks by 100%") &&
                                        !has("work, but") && !has("mean work"));
}

TEST_CASE("a straggler behind a part-filled wave is no tail wave") {
  Trace trace = read_sample([](std::uint32_t block) { return block == 397 ? 600 : 4; });
  trace.blocks = 401;
  CHECK(explain(trace).findings.at(0).cause == Cause::imbalance);
}

TEST_CASE("the time that a launch waits for a sampled block is not blamed on the kernel") {
  const std::uint32_t last = spread_of(sample_on_four_sms()).back();
  // Each SM ends with one long block, and one of the four is sampled.
  const Trace trace =
      read_sample([&](std::uint32_t block) { return block <= last && block + 4 > last ? 60 : 1; });
  CHECK(trace.schedule.value_or(Schedule()).tail_share > 0.15);
  CHECK(trace.block_sample.value_or(SampledBlocks()).delay_ns == Approx(28'000).margin(3000));
  CHECK_THAT(describe(explain(trace)), !has("blocks live for"));
}

TEST_CASE("counted MMAs correct a sample's scale, unless some were left out") {
  Trace trace = read_sample([](std::uint32_t /*block*/) { return 4; });
  std::ranges::find(trace.roles.at(0).phases, "wait data", &PhaseTimes::name)->facts.mma_flops = 64;
  Metrics& metrics = trace.metrics.emplace();
  InstructionCounts& mma = metrics.instructions.emplace_back();
  mma.mma_flops = 32;
  mma.executions = 4000;
  metrics.left_out = 1;
  fit_sample_to_counts(trace);
  CHECK(passes_through(trace, "wait data") == 1600);
  metrics.left_out = 0;
  fit_sample_to_counts(trace);
  CHECK(passes_through(trace, "wait data") == 2000);
  CHECK(trace.roles.at(0).warps == 400);
}

TEST_CASE("blocks that differ are weighed by their lives") {
  const auto turns_of = [](std::uint32_t block) { return 1 + block / 16; };
  std::uint64_t all = 0;
  for (std::uint32_t block = 0; block < 400; ++block) all += turns_of(block);
  CHECK(static_cast<double>(passes_through(read_sample(turns_of), "wait data")) ==
        Approx(all).epsilon(0.01));
}

}  // namespace
}  // namespace tuner::test
