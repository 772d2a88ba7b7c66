// nvdisasm is the oracle here: each spliced binary is decoded again and compared with the original.
#include <algorithm>
#include <random>

#include "harness/task/task_file.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/generated_kernels.hpp"
#include "tests/support/taken_uniforms.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/splice/splicer.hpp"
#include "tracer/nvidia/verify/comparison.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

constexpr std::array all_kinds{ProbeKind::schedule, ProbeKind::pipeline, ProbeKind::memory,
                               ProbeKind::diagnostic};

RingLayout rings_for(ProbeKind kind) {
  return plan_rings(kind, {{5, 3, 2}, {16, 8, 3}}, 1U << 28).placed_in(0x7f1200400000);
}

Cubin compile_shipped(const Path& name, const agent::KnobValues& knobs = {}) {
  return compile(read_file(installation::shared(name)), knobs);
}

/// Outside UR4 to UR62 the decoder only guesses.
RegisterSet listed(const RegisterSet& uniform) { return uniform & register_run(4, 59); }

/// nvdisasm must read the spliced kernel as the verifier did, and agree that no probe writes a
/// register that is live.
void check_against_decoder(const ProbedCode& verified, const Code& decoded, const Code& original) {
  REQUIRE(decoded.size() == verified.code.size());
  bool started = false;
  for (std::size_t at = 0; at < decoded.size() && verified.original[at] < original.size(); ++at) {
    const Instruction& seen = decoded[at];
    INFO(at << ": " << seen.mnemonic << " " << seen.operands);
    REQUIRE_THAT(seen.mnemonic + seen.operands, !has("???") && !has("INVALID"));
    started = started || !verified.is_probe[at];
    if (seen.mnemonic == "UNREACHABLE") continue;
    REQUIRE(seen.family() == verified.code[at].family());
    if (!verified.is_probe[at]) continue;
    REQUIRE(seen.writes.general == verified.code[at].writes.general);
    REQUIRE(listed(seen.writes.uniform) == listed(verified.code[at].writes.uniform));
    REQUIRE(seen.reads.general == verified.code[at].reads.general);
    REQUIRE(listed(seen.reads.uniform) == listed(verified.code[at].reads.uniform));
    REQUIRE(seen.writes.predicate == verified.code[at].writes.predicate);
    if (started && original[verified.original[at]].operation != Operation::exit) {
      REQUIRE((seen.writes.general & original[verified.original[at]].live_for_decoder).none());
    }
  }
}

/// Otherwise the parts of a diverged warp would each take a slot, and only one would fill it.
void check_stores_precede_joins(const SplicePlan& plan) {
  for (const SitePlan& site : plan.sites) {
    const std::size_t store = site.flush ? site.flush->store.instruction : 0;
    for (std::size_t at = site.site.instruction; at < store; ++at) {
      REQUIRE_FALSE(plan.code[at].reconverges());
    }
  }
}

/// Splices every kernel into one binary. Returns the last one's plan.
SplicePlan check_splice(const Cubin& cubin, ProbeKind kind = ProbeKind::pipeline,
                        std::uint32_t warps_to_hold = 1) {
  Splicer splicer(nvdisasm());
  splicer.expect(cubin, cubin.kernels());
  Bytes grown = cubin.bytes();
  std::vector<ProbedKernel> results;
  for (const Kernel& kernel : cubin.kernels()) {
    const auto result =
        splicer.splice_beside(cubin.bytes(), grown, kernel.name, rings_for(kind),
                              {.kind = kind, .warps_to_hold = warps_to_hold, .full = true});
    if (const auto* refusal = std::get_if<Refusal>(&result)) {
      FAIL(kernel.name << " with " << name_of(kind) << " probes: " << refusal->reason);
    }
    grown = results.emplace_back(std::get<ProbedKernel>(result)).spliced.cubin;
  }
  const Cubin probed(grown);
  const CodeByKernel decoded = decode(probed);
  for (const auto& [hash, plan, spliced, rings] : results) {
    const std::string& name = plan->kernel.name;
    INFO(name << " with " << name_of(kind) << " probes");
    const auto verified = compare_with_original(cubin, probed, name, plan->code, spliced.inserted);
    check_against_decoder(std::get<ProbedCode>(verified), decoded.at(name), plan->code);
    check_stores_precede_joins(*plan);
    CHECK(probed.find_kernel(name)->register_count ==
          cubin.find_kernel(name)->register_count + plan->registers_added);
  }
  return *results.at(results.size() - 1).plan;
}

TEST_CASE("a call to printf may overwrite UR4 to UR35, and no other uniform register") {
  const Code code = decode(compile_shipped("test-programs/sampled.cu")).at("calls_library");
  const auto call = std::ranges::find(code, Operation::call, &Instruction::operation);
  REQUIRE(call != code.end());
  CHECK(call->writes.uniform == RegisterSet(0xf'ffff'fff0));
}

TEST_CASE("four uniform registers are enough, also beside a call to printf") {
  const Cubin cubin = compile_shipped("test-programs/sampled.cu");
  for (const ProbeKind kind : all_kinds) {
    const Cursor cursor = check_splice(with_uniforms_taken(cubin, 4), kind).cursor;
    CHECK(cursor.uniform);
    CHECK_FALSE(cursor.entry_clock);
  }
  const Cubin plain = compile_test_kernels("jumps.cu", "sm_90a");
  CHECK_FALSE(check_splice(with_uniforms_taken(plain, 0)).cursor.uniform);
}

TEST_CASE("nvdisasm reads every probe instruction as what it was meant to be") {
  using namespace sass;
  const Architecture& chip = generations::hopper;
  const Register r4{4};
  const Register r6{6};
  const Uniform u8{8};
  const std::vector<std::pair<Word, std::string>> cases{
      {nop(), "NOP"},
      {memory_fence(), "MEMBAR.SC.GPU"},
      {idle_shared_load(), "@!PT LDS RZ, [RZ]"},
      {read_timer(r4, Special::clock), "CS2R.32 R4, SR_CLOCKLO"},
      {read_timer(r4, Special::global_time_high), "CS2R.32 R4, SR_GLOBALTIMERHI"},
      {read_special(r4, Special::block_x), "S2R R4, SR_CTAID.X"},
      {read_special(r4, Special::sm), "S2R R4, SR_VIRTUALSMID"},
      {load_constant(r4, 0x198), "LDC R4, c[0x0][0x198]"},
      {elect(chip, 5), "ELECT P5, URZ, PT"},
      {vote(r4, 11), "VOTE.ANY R4, PT, !P3"},
      {move(r4, 0x1234), "MOV R4, 0x1234"},
      {move(r4, r6), "MOV R4, R6"},
      {move(r4, u8), "MOV R4, UR8"},
      {move(u8, 16), "UMOV UR8, 0x10"},
      {move(chip, u8, r4), "R2UR UR8, R4"},
      {multiply_add(r4, r6, 12, r4), "IMAD R4, R6, 0xc, R4"},
      {multiply_add_wide(r4, r4, 0x4000, r6), "IMAD.WIDE.U32 R4, R4, 0x4000, R6"},
      {multiply_high(r4, r6, 0x4000), "IMAD.HI.U32 R4, R6, 0x4000, RZ"},
      {shift_right(r4, r6, 5), "SHF.R.U32.HI R4, RZ, 0x5, R6"},
      {minimum(r4, r6, 0x40000000), "FMNMX R4, |R6|, 2, PT"},
      {compare_below(2, r4, 16), "ISETP.LT.U32.AND P2, PT, R4, 0x10, PT"},
      {compare_below(0, r4, 16, 1, Combine::either), "ISETP.LT.U32.OR P0, PT, R4, 0x10, P1"},
      {add(r4, 16), "IADD3 R4, R4, 0x10, RZ"},
      {add(chip, u8, 16), "UIADD3 UR8, UR8, 0x10, URZ"},
      {replace_bits(r4, 0xfff, r6), "LOP3.LUT R4, R4, 0xfff, R6, 0xb8, !PT"},
      {replace_bits(u8, 0xfff, Uniform{9}), "ULOP3.LUT UR8, UR8, 0xfff, UR9, 0xb8, !UPT"},
      {store(chip, r4, {r6, 2, 8}), "STG.E.64 [R4+0x8], R6"},
      {store(chip, u8, r4, {r6, 1, -128U, true}), "STG.E.STRONG.SYS [R4.U32+UR8+-0x80], R6"},
      {stall(store(chip, u8, zero, {r4, 4}), 15), "STG.E.128 [RZ.U32+UR8], R4"}};
  Bytes words;
  for (const auto& [word, text] : cases) words += word.bytes();
  const std::vector<std::string> decoded = disassemble_words(words, "SM90a");
  REQUIRE(decoded.size() == cases.size());
  for (std::size_t index = 0; index < cases.size(); ++index) {
    CHECK(decoded[index] == cases[index].second);
  }
}

TEST_CASE("inserting nothing gives back the same bytes") {
  const Cubin cubin = compile_shipped("test-kernels/awkward.cu");
  for (const auto& [name, code] : decode(cubin)) {
    CHECK(insert_code(cubin, *cubin.find_kernel(name), code, {}).cubin == cubin.bytes());
  }
}

TEST_CASE("the attention seed is spliced in its own registers") {
  for (const ProbeKind kind : all_kinds) {
    CHECK(check_splice(compile_attention(), kind).registers_added == 0);
  }
}

TEST_CASE("in attention's loop, stamps are stored once a turn, between two MMAs") {
  const Cubin cubin = compile_attention();
  const SplicePlan plan = std::get<SplicePlan>(
      plan_splice(cubin, *cubin.find_kernel("attention_full"), decode(cubin).at("attention_full")));
  const std::vector<Phase>& phases = plan.table.phases;
  const std::uint32_t first =
      std::ranges::find(phases, "wait data for mma-ss", &Phase::name)->from_site;
  const std::uint32_t last = std::ranges::find(phases, "wait mma-rs", &Phase::name)->to_site;
  REQUIRE(last - first >= 7);
  int flushes = 0;
  for (const SitePlan& site : std::span(plan.sites).subspan(first, last - first + 1)) {
    INFO(site.site.instruction);
    if (!site.flush) continue;
    ++flushes;
    CHECK(plan.code[site.flush->store.instruction - 1].operation == Operation::async_mma);
    CHECK(site.flush->predicate);
  }
  CHECK(flushes == 1);
}

void check_target(const std::string& target) {
  INFO(target);
  const Cubin cubin = compile_test_kernels("jumps.cu", target);
  for (const ProbeKind kind : all_kinds) {
    CHECK(check_splice(cubin, kind).cursor.uniform == (cubin.sm_version() >= 75));
  }
}

TEST_CASE("every kind of probe goes into every kind of jump") {
  check_target(GENERATE("sm_70", "sm_80", "sm_90", "sm_120"));
}

TEST_CASE("probes exist for the targets in between too", "[long]") {
  check_target(GENERATE("sm_72", "sm_75", "sm_86", "sm_89", "sm_100", "sm_103"));
}

TEST_CASE("generated kernels are spliced") {
  const Cubin cubin = compile(generate_kernels(1, 4));
  for (const ProbeKind kind : all_kinds) check_splice(cubin, kind);
}

TEST_CASE("more generated kernels are spliced, for more targets", "[long]") {
  std::uint32_t seed = 10;
  for (const char* target : {"sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"}) {
    INFO(target << " with seed " << ++seed);
    const Cubin cubin = compile(generate_kernels(seed, 6), {}, target);
    for (const ProbeKind kind : all_kinds) check_splice(cubin, kind);
  }
}

TEST_CASE(
    "a full kernel gets more registers, or loses sites where its blocks must all stay resident") {
  const Cubin cubin = compile(R"(
    __global__ void __maxnreg__(32) crowded(volatile int* data) {
      int kept[40];
      _Pragma("unroll") for (int i = 0; i < 40; ++i) kept[i] = data[i + threadIdx.x];
      _Pragma("unroll") for (int i = 0; i < 40; ++i) data[i] = kept[39 - i];
    })");
  const SplicePlan raised = check_splice(cubin, ProbeKind::memory);
  CHECK(raised.kernel.register_count == 40);
  CHECK(raised.sites_dropped == 0);
  const SplicePlan held = check_splice(cubin, ProbeKind::memory, 64);
  CHECK(held.registers_added == 0);
  CHECK(held.sites_dropped > 0);
}

TEST_CASE("attention with hardly a free register is spliced too") {
  check_splice(compile_attention(
      {{"BLOCK_M", 192}, {"BLOCK_N", 96}, {"OVERLAP", 1}, {"PINGPONG", 1}, {"PERSISTENT", 1}}));
}

TEST_CASE("calls, divergent loops and early exits are spliced") {
  check_splice(compile_shipped("test-kernels/awkward.cu"));
  check_splice(compile_shipped("test-kernels/planted_waits.cu"));
}

TEST_CASE("a kernel with no dead register first gets those of its allocation that it left unused") {
  const SplicePlan plan = check_splice(compile(R"(
    __global__ void __maxnreg__(28) k(volatile int* data) {
      int kept[40];
      _Pragma("unroll") for (int i = 0; i < 40; ++i) kept[i] = data[i + threadIdx.x];
      _Pragma("unroll") for (int i = 0; i < 40; ++i) data[i] = kept[39 - i];
    })"),
                                       ProbeKind::memory);
  CHECK(plan.registers_added > 0);
  CHECK(plan.registers_added < 8);
  CHECK(plan.kernel.register_count % 8 == 0);
}

TEST_CASE("a kernel with all 255 registers is spliced") {
  const Cubin cubin = compile(R"(
    __global__ void hoard(volatile float* data) {
      float kept[300];
      _Pragma("unroll") for (int i = 0; i < 300; ++i) kept[i] = data[i];
      _Pragma("unroll") for (int i = 0; i < 300; ++i) data[i] = kept[299 - i];
    })");
  REQUIRE(cubin.kernels().at(0).register_count == 255);
  check_splice(cubin);
}

TEST_CASE("random knob settings of the attention seed are spliced", "[long]") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int trial = 0; trial < 16; ++trial) {
    agent::KnobValues knobs;
    for (const agent::Knob& knob : harness::load_task("flash_attention").knobs) {
      knobs[knob.name] = knob.values[random() % knob.values.size()];
    }
    if (knobs["BLOCK_M"] + 2 * knobs["STAGES"] * knobs["BLOCK_N"] > 900) knobs["STAGES"] = 2;
    INFO(agent::describe(knobs));
    check_splice(compile_attention(knobs));
  }
}

TEST_CASE("a damaged cubin is an input error, whatever the damage") {
  const Cubin whole = compile_shipped("test-kernels/awkward.cu");
  const CodeByKernel code = decode(whole);
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Bytes bytes = whole.bytes();
    for (int hit = 0; hit < 8; ++hit) bytes[random() % bytes.size()] = static_cast<char>(random());
    if (trial % 10 == 0) bytes.resize(random() % bytes.size());
    try {
      const Cubin cubin(bytes);
      const Kernel* kernel = cubin.find_kernel("finish");
      if (kernel == nullptr || cubin.immovable_reference(*kernel) ||
          cubin.code(*kernel).size() != code.at("finish").size() * 16) {
        continue;
      }
      insert_code(cubin, *kernel, code.at("finish"), {{Site{}, {sass::nop()}}});
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 300);
}

}  // namespace
}  // namespace tuner::test
