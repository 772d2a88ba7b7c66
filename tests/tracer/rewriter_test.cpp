// Counting probes are interpreted and compared with a plain count. nvdisasm must decode each
// rewrite.
#include "tracer/nvidia/experiments/rewriter.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/probe_warp.hpp"
#include "tracer/instrument/backends.hpp"
#include "tracer/metrics/scratch.hpp"
#include "tracer/nvidia/analysis/sass_flow.hpp"
#include "tracer/nvidia/experiments/counting_probes.hpp"
#include "tracer/nvidia/experiments/description.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

using Rows = std::vector<InstructionCounts>;

Rows describe_everyday(const std::string& kernel) {
  const Code code = decode(compile_test_kernels("everyday.cu", "sm_90a")).at(kernel);
  return describe_instructions(code, flow_of(code));
}

std::vector<bool> flags_of(const Rows& rows, InstructionKind kind, bool InstructionCounts::* flag) {
  std::vector<bool> flags;
  for (const InstructionCounts& row : rows) {
    if (row.kind == kind) flags.push_back(row.*flag);
  }
  return flags;
}

std::uint64_t passes_through_banks(const ProbeWarp::Lanes& addresses, std::uint32_t active,
                                   std::uint32_t lane_bytes) {
  std::map<std::uint32_t, std::map<std::uint32_t, std::set<std::uint32_t>>> by_group_and_bank;
  for (std::uint32_t lane = 0; lane < 32; ++lane) {
    if ((active >> lane & 1) == 0) continue;
    by_group_and_bank[lane * lane_bytes / 128][addresses.at(lane) % 128].insert(addresses.at(lane));
  }
  std::uint64_t passes = 0;
  for (const auto& [group, banks] : by_group_and_bank) {
    std::size_t fullest = 0;
    for (const auto& [bank, distinct] : banks) fullest = std::max(fullest, distinct.size());
    passes += fullest;
  }
  return passes;
}

std::uint64_t distinct_pieces(const ProbeWarp::Lanes& addresses, std::uint32_t active,
                              std::uint32_t piece_bytes) {
  std::set<std::uint32_t> pieces;
  for (std::uint32_t lane = 0; lane < 32; ++lane) {
    if ((active >> lane & 1) != 0) pieces.insert(addresses.at(lane) / piece_bytes);
  }
  return pieces.size();
}

std::unique_ptr<Rewriter> rewriter_of(const Cubin& cubin, const std::string& kernel) {
  auto made = Backends(nvdisasm())
                  .of(cubin.bytes())
                  .rewriter(cubin.bytes(), kernel, {}, {0x7f1200000000, 12, 12});
  if (const auto* refusal = std::get_if<Refusal>(&made)) FAIL(refusal->reason);
  return std::get<0>(std::move(made));
}

template <class Value>
Value accepted(std::variant<Value, Refusal> result) {
  if (const auto* refusal = std::get_if<Refusal>(&result)) FAIL(refusal->reason);
  return std::get<Value>(std::move(result));
}

/// As if each instruction had run equally often.
Rows even_counts(const CountingBinary& counting) {
  Rows rows = counting.read(std::vector<std::uint32_t>(counting.counter_words));
  for (InstructionCounts& row : rows) row.executions = row.lanes = 1000;
  return rows;
}

Experiment experiment_on_kinds(const Rows& rows, Edit edit,
                               const std::set<InstructionKind>& kinds) {
  Experiment experiment{.subject = "", .condition = "", .edit = edit, .offsets = {}};
  for (const InstructionCounts& row : rows) {
    if (kinds.contains(row.kind)) experiment.offsets.push_back(row.offset);
  }
  return experiment;
}

/// The reachable instructions, one a line.
std::string decoded_text(const Bytes& binary, const std::string& kernel) {
  const Code code = decode(Cubin(binary)).at(kernel);
  const ControlFlow flow = flow_of(code);
  std::string text;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (flow.reachable(at)) text += text_of(code[at]) + '\n';
  }
  REQUIRE_THAT(text, !has("???") && !has("INVALID"));
  return text;
}

}  // namespace

TEST_CASE("a counting probe finds the sectors, lines and bank conflicts of any pattern") {
  const Cubin cubin = compile_test_kernels("everyday.cu", "sm_90a");
  const Kernel& kernel = *cubin.find_kernel("stage");
  SplicePlan plan = accepted(begin_plan(cubin, kernel, decode(cubin).at(kernel.name)));
  const ControlFlow flow = flow_of(plan.code);
  plan.use = analyse_registers(plan.code, flow, 64, Architecture::reserved_registers);
  const Rows described = describe_instructions(plan.code, flow);
  const CountingProbes probes =
      write_counting_probes(plan, flow, described, Counted::blocks_and_accesses);
  REQUIRE(probes.left_out == 0);

  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::set<std::uint32_t> shared_widths;
  for (const CountingProbes::Probe& probe : probes.probes) {
    if (!probe.is_access) continue;
    const InstructionCounts& access = described[probe.instruction];
    if (is_shared(access.kind)) shared_widths.insert(access.lane_bytes);
    for (int trial = 0; trial < 40; ++trial) {
      ProbeWarp warp{.active = trial % 2 == 0 ? ~0U : static_cast<std::uint32_t>(random()) | 4,
                     .sm = static_cast<std::uint32_t>(random() % 132)};
      ProbeWarp::Lanes addresses{};
      const std::uint32_t range = 1U << random() % 10;
      for (std::uint32_t& address : addresses) {
        address = static_cast<std::uint32_t>(random() % range) * access.lane_bytes;
      }
      warp.registers[plan.code[probe.instruction].word.get(field::source_a)] = addresses;
      warp.run(probes.insertions.at({probe.instruction, Site::Arrivals::all}));

      std::vector<std::uint32_t> words(probes.words());
      std::uint64_t sectors_marked = 0;
      for (const auto& [offset, value] : warp.memory) {
        if (offset >= scratch::atomic_map.offset_bytes) {
          ++sectors_marked;
        } else {
          words.at((offset - scratch::counters_offset_bytes) / 4) = value;
        }
      }
      Rows rows = described;
      read_counters(probes, words, plan.code, rows);
      const InstructionCounts& row = rows[probe.instruction];
      INFO(row.opcode << ", trial " << trial);
      CHECK(row.executions == 1);
      CHECK(std::cmp_equal(row.lanes, std::popcount(warp.active)));
      if (is_shared(row.kind)) {
        CHECK(row.wavefronts == passes_through_banks(addresses, warp.active, row.lane_bytes));
        continue;
      }
      CHECK(row.addresses == distinct_pieces(addresses, warp.active, 1));
      CHECK(row.sectors == distinct_pieces(addresses, warp.active, 32));
      CHECK(row.wavefronts == distinct_pieces(addresses, warp.active, 128));
      CHECK(sectors_marked == row.sectors);
    }
  }
  CHECK(shared_widths == std::set<std::uint32_t>{4, 8, 16});
}

TEST_CASE("an index steers, but the data that it fetches do not") {
  const Rows rows = describe_everyday("gather");
  CHECK(flags_of(rows, InstructionKind::global_load, &InstructionCounts::steers) ==
        std::vector{true, false});
  CHECK(flags_of(rows, InstructionKind::special, &InstructionCounts::steers) == std::vector{false});
  CHECK(std::ranges::count(rows, true, &InstructionCounts::awaits_load) == 2);
}

TEST_CASE("a division is told from the arithmetic around it, and its slow path steers nothing") {
  const Rows rows = describe_everyday("divide");
  std::multiset<std::string> opcodes;
  for (const InstructionCounts& row : rows) {
    if (!row.in_division) continue;
    opcodes.insert(row.opcode);
    CHECK_FALSE(row.steers);
    if (row.opcode.starts_with("CALL")) break;
  }
  CHECK(opcodes == std::multiset<std::string>{"MUFU.RCP", "FCHK", "FFMA", "FFMA", "FFMA", "FFMA",
                                              "FFMA", "CALL.REL.NOINC"});
}

TEST_CASE("experiments edit only what they name, on each target") {
  using enum InstructionKind;
  const Cubin cubin = compile_test_kernels("everyday.cu", GENERATE("sm_80", "sm_90a", "sm_120"));
  const auto rewriter = rewriter_of(cubin, "stage");
  const CountingBinary counting = accepted(rewriter->with_counting_probes());
  CHECK_THAT(decoded_text(counting.binary, "stage"),
             has("MATCH.ANY") && has(".E.ADD.STRONG.GPU [R"));
  const Rows rows = even_counts(counting);
  const auto edited = [&](Edit edit, const std::set<InstructionKind>& kinds) {
    const Experiment experiment = experiment_on_kinds(rows, edit, kinds);
    return decoded_text(accepted(rewriter->with_experiment(experiment, rows)).timed, "stage");
  };
  CHECK_THAT(edited(Edit::remove, {fp64, global_atomic}),
             !has("DMUL") && !has("F2F") && !has("RED") && has("BAR.SYNC") && has("FADD"));
  CHECK_THAT(edited(Edit::remove, {barrier, global_load}),
             !has("BAR.SYNC") && has("DMUL") && !has("LDG.E.128 R4, desc"));
  CHECK_THAT(edited(Edit::conflict_free, {shared_store}),
             has("STS.128 [RZ]") || has("STS.128 [URZ]") || has("STS.128 [RZ.X16]"));
}

TEST_CASE("an experiment on code that only steers is refused") {
  const Cubin cubin = compile_test_kernels("everyday.cu", "sm_90a");
  const auto rewriter = rewriter_of(cubin, "gather");
  const Rows rows = even_counts(accepted(rewriter->with_counting_probes()));
  const auto result = rewriter->with_experiment(
      experiment_on_kinds(rows, Edit::remove, {InstructionKind::integer}), rows);
  CHECK_THAT(std::get<Refusal>(result).reason, has("depend on all of that code"));
}

TEST_CASE("the attention kernel can be counted, delayed, and freed of its arithmetic") {
  using enum InstructionKind;
  const Cubin cubin = compile_attention();
  const std::string& kernel = cubin.kernels().front().name;
  const auto rewriter = rewriter_of(cubin, kernel);
  const Rows rows = even_counts(accepted(rewriter->with_counting_probes()));
  Experiment experiment = experiment_on_kinds(rows, Edit::remove, {fp32, special, other});
  CHECK_THAT(decoded_text(accepted(rewriter->with_experiment(experiment, rows)).timed, kernel),
             has("HGMMA") && has("UTMALDG") && !has("MUFU.EX2"));

  experiment.edit = Edit::delay;
  experiment.offsets.resize(1);
  const auto instructions = [&](std::uint32_t delay_cycles) {
    experiment.delay_cycles = delay_cycles;
    const Cubin delayed(accepted(rewriter->with_experiment(experiment, rows)).timed);
    return delayed.code(*delayed.find_kernel(kernel)).size() / instruction_bytes;
  };
  CHECK(instructions(15 * 81) - instructions(15) == 80);
}

}  // namespace tuner::test
