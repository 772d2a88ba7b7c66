// nvdisasm is the oracle here: each spliced binary is decoded again and compared with the original.
#include <algorithm>
#include <random>

#include "harness/config/task_file.hpp"
#include "harness/machine/installation.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/errors.hpp"
#include "platform/process.hpp"
#include "platform/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tracer/isa/nvidia/encoder.hpp"
#include "tracer/splice/splicer.hpp"
#include "tracer/verify/comparison.hpp"

namespace tuner::test {
namespace {

using namespace tracer;

constexpr RingLayout rings{
    .warps_per_block = 12, .warps = 1584, .ring_bytes = 4096, .address = 0x7f1200400000};

Cubin compile_shipped(const Path& name, const agent::KnobValues& knobs = {}) {
  return compile(read_file(harness::installation::shared(name)), knobs);
}

/// nvdisasm must read the spliced kernel as the verifier did, and agree that no probe writes a
/// register that is live.
void check_against_decoder(const ProbedCode& verified, const Code& decoded, const Code& original) {
  REQUIRE(decoded.size() == verified.code.size());
  bool started = false;
  for (std::size_t at = 0; at < decoded.size() && verified.original[at] < original.size(); ++at) {
    const Instruction& seen = decoded[at];
    INFO(at << ": " << seen.mnemonic << " " << seen.operands);
    REQUIRE_THAT(seen.mnemonic + seen.operands, !has("???") && !has("INVALID"));
    REQUIRE(seen.family() == verified.code[at].family());
    started = started || !verified.is_probe[at];
    if (!verified.is_probe[at]) continue;
    REQUIRE(seen.writes.general == verified.code[at].writes.general);
    REQUIRE(seen.writes.uniform == verified.code[at].writes.uniform);
    REQUIRE(seen.reads.general == verified.code[at].reads.general);
    REQUIRE(seen.writes.predicate.none());
    if (started) {
      REQUIRE((seen.writes.general & original[verified.original[at]].live_for_decoder).none());
    }
  }
}

/// Returns the last kernel's plan.
SplicePlan check_splice(const Cubin& cubin) {
  Splicer splicer(harness::require_cuda_tool("nvdisasm"));
  SplicePlan last{};
  for (const Kernel& kernel : cubin.kernels()) {
    const auto result = splicer.splice(cubin.bytes(), kernel.name, rings);
    if (const auto* refusal = std::get_if<Refusal>(&result)) {
      FAIL(kernel.name << ": " << refusal->reason);
    }
    const auto& [plan, spliced] = std::get<ProbedKernel>(result);
    const Cubin probed(spliced.cubin);
    const auto verified =
        compare_with_original(cubin, probed, kernel.name, plan.code, spliced.inserted);
    check_against_decoder(std::get<ProbedCode>(verified), decode(probed).at(kernel.name),
                          plan.code);
    CHECK(probed.find_kernel(kernel.name)->register_count ==
          kernel.register_count + plan.registers_added);
    for (const Kernel& other : cubin.kernels()) {
      if (other.name != kernel.name) CHECK(probed.code(other) == cubin.code(other));
    }
    last = plan;
  }
  return last;
}

TEST_CASE("nvdisasm reads every probe instruction as what it was meant to be") {
  using namespace sass;
  const Register r4{4};
  const Register r6{6};
  const Uniform u8{8};
  const std::vector<std::pair<Word, std::string>> cases{
      {nop(), "NOP"},
      {idle_shared_load(), "@!PT LDS RZ, [RZ]"},
      {read_clock(r4), "CS2R.32 R4, SR_CLOCKLO"},
      {read_special(r4, Special::block_y), "S2R R4, SR_CTAID.Y"},
      {read_special(u8, Special::sm), "S2UR UR8, SR_VIRTUALSMID"},
      {move(r4, 0x1234), "MOV R4, 0x1234"},
      {move(r4, u8), "MOV R4, UR8"},
      {move(u8, 16), "UMOV UR8, 0x10"},
      {move(u8, r4), "R2UR UR8, R4"},
      {load_constant(u8, 0x10), "ULDC UR8, c[0x0][0x10]"},
      {multiply_add(r4, r6, u8, r4), "IMAD R4, R6, UR8, R4"},
      {multiply_add(r4, r6, 12, r4), "IMAD R4, R6, 0xc, R4"},
      {multiply_add_wide(r4, r4, 0x4000, r6), "IMAD.WIDE.U32 R4, R4, 0x4000, R6"},
      {shift_right(r4, r6, 5), "SHF.R.U32.HI R4, RZ, 0x5, R6"},
      {minimum(r4, r6, 99), "VIMNMX.U32 R4, R6, 0x63, PT"},
      {add(u8, 16), "UIADD3 UR8, UR8, 0x10, URZ"},
      {replace_bits(u8, 0xfff, Uniform{9}), "ULOP3.LUT UR8, UR8, 0xfff, UR9, 0xb8, !UPT"},
      {store_32(u8, 12, r6), "STG.E [RZ.U32+UR8+0xc], R6"},
      {stall(store_128(u8, r4), 15), "STG.E.128 [RZ.U32+UR8], R4"}};
  const TemporaryFolder folder;
  Bytes words;
  for (const auto& [word, text] : cases) words += word.bytes();
  write_file(folder.path() / "words", words);
  const Completion listing = run({.program = harness::require_cuda_tool("nvdisasm"),
                                  .arguments = {"-b", "SM90a", folder.path() / "words"}});
  std::vector<std::string> decoded;
  for (const std::string_view line : split_lines(listing.out)) {
    const std::size_t start = line.find("*/");
    if (start != std::string_view::npos) {
      decoded.emplace_back(trim(line.substr(start + 2, line.find(';') - start - 2)));
    }
  }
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
  CHECK(check_splice(compile_attention()).registers_added == 0);
}

TEST_CASE("attention with hardly a free register is spliced too") {
  check_splice(compile_attention(
      {{"BLOCK_M", 192}, {"BLOCK_N", 96}, {"OVERLAP", 1}, {"PINGPONG", 1}, {"PERSISTENT", 1}}));
}

TEST_CASE("calls, divergent loops and early exits are spliced") {
  check_splice(compile_shipped("test-kernels/awkward.cu"));
  check_splice(compile_shipped("test-kernels/planted_waits.cu"));
}

TEST_CASE("a kernel with no dead register gets those of its allocation that it left unused") {
  const SplicePlan plan =
      check_splice(compile_shipped("kernels/saxpy/seed.cu", {{"THREADS", 256}, {"ITEMS", 1}}));
  CHECK(plan.registers_added > 0);
  CHECK(plan.kernel.register_count == 16);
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

TEST_CASE("what the splicer does not understand is refused by name") {
  const auto reason = [](const Cubin& cubin) {
    const Kernel& kernel = cubin.kernels().front();
    return std::get<Refusal>(plan_splice(cubin, kernel, decode(cubin).at(kernel.name))).reason;
  };
  const std::string printing = "#include <cstdio>\n__global__ void k() { printf(\"hello\"); }";
  CHECK_THAT(reason(compile(printing)), has("cannot follow the LEPC"));
  CHECK_THAT(reason(compile("__global__ void k(int* p) { *p = 1; }", {}, "sm_80")), has("sm_80"));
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
