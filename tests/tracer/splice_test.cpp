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
#include "tracer/binary/attributes.hpp"
#include "tracer/isa/nvidia/code_offsets.hpp"
#include "tracer/isa/nvidia/encoder.hpp"
#include "tracer/splice/apply.hpp"

namespace tuner::test {
namespace {

using namespace tracer;

constexpr RingLayout rings{
    .warps_per_block = 12, .warps = 1584, .ring_bytes = 4096, .address = 0x7f1200400000};

Cubin compile_shipped(const Path& name, const agent::KnobValues& knobs = {}) {
  return compile(read_file(harness::installation::shared(name)), knobs);
}

/// A kernel before and after, with `position[i]` the new index of the original's instruction i.
struct Pair {
  Code before;
  Code after;
  std::vector<std::size_t> position;

  std::size_t original_at_or_after(std::size_t index) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(position, index) - position.begin());
  }

  bool is_probe(std::size_t index) const { return !std::ranges::binary_search(position, index); }
};

void check_original_is_intact(const Pair& pair) {
  REQUIRE(pair.position.size() == pair.before.size());
  std::map<std::size_t, std::size_t> return_addresses;
  for (std::size_t at = 0; at < pair.before.size(); ++at) {
    if (pair.before[at].operation != Operation::call) continue;
    return_addresses[find_return_address(pair.before, at).value_or(0)] =
        (pair.position[at] + 1) * 16;
  }
  for (std::size_t at = 0; at < pair.before.size(); ++at) {
    const Instruction& old = pair.before[at];
    const std::size_t now = pair.position[at];
    INFO(at << ": " << old.mnemonic << " " << old.operands);
    Word expected = old.word;
    if (holds_code_offset(old)) {
      const std::size_t target = target_index(pair.after, now).value_or(pair.after.size());
      REQUIRE(pair.original_at_or_after(target) == target_index(pair.before, at));
      expected = retargeted(old, now, target);
    }
    if (return_addresses.contains(at))
      expected = expected.with(field::immediate, return_addresses[at]);
    if (pair.is_probe(now + 1) && expected.get(field::keep_issuing) != 0)
      expected = expected.with(field::reuse, 0);
    REQUIRE(pair.after[now].word == expected);
    REQUIRE(pair.after[now].mnemonic == old.mnemonic);
  }
}

void check_probes_use_dead_registers(const Pair& pair, std::uint32_t register_count) {
  RegisterSet kernels_uniform;
  for (const Instruction& old : pair.before)
    kernels_uniform |= old.reads.uniform | old.writes.uniform;
  std::uint32_t ceiling = register_count;
  bool started = false;
  for (std::size_t at = 0; at <= pair.position.back(); ++at) {
    const Instruction& probe = pair.after[at];
    // In these kernels each role's code follows its USETMAXREG, up to the next one.
    if (probe.operation == Operation::set_register_ceiling) ceiling = last_number(probe);
    started = started || !pair.is_probe(at);
    if (!pair.is_probe(at)) continue;
    INFO(at << ": " << probe.mnemonic << " " << probe.operands);
    REQUIRE_THAT(probe.mnemonic + probe.operands, !has("???") && !has("INVALID"));
    REQUIRE((probe.writes.uniform & kernels_uniform).none());
    REQUIRE((probe.writes.general >> (ceiling - 2)).none());
    REQUIRE(probe.writes.predicate.none());
    if (started)
      REQUIRE((probe.writes.general & pair.before[pair.original_at_or_after(at)].live_for_decoder)
                  .none());
  }
}

/// Looks back along the listing. A branch on the way takes more cycles than are in question.
void check_operands_are_ready(const Pair& pair, std::size_t store) {
  const Registers& operands = pair.after[store].reads;
  std::uint64_t cycles = 0;
  for (std::size_t at = store; at-- > std::max<std::size_t>(store, 12) - 12;) {
    const Instruction& earlier = pair.after[at];
    cycles += std::max<std::uint64_t>(earlier.word.get(field::stall_cycles), 1);
    INFO("the store at " << store << " and " << earlier.mnemonic << " at " << at);
    if ((earlier.writes.general & operands.general).any()) REQUIRE(cycles >= 8);
    if ((earlier.writes.uniform & operands.uniform).any()) REQUIRE(cycles >= 12);
  }
}

/// Follows every path from a probe's store: nothing may rewrite its data before a wait for it.
void check_stores_are_awaited(const Pair& pair, const SplicePlan& plan) {
  for (std::size_t store = 0; store < pair.after.size(); ++store) {
    if (!pair.is_probe(store) || pair.after[store].operation != Operation::global_store) continue;
    const RegisterSet data = pair.after[store].reads.general;
    REQUIRE(pair.after[store].word.get(field::read_scoreboard) == plan.state.scoreboard);
    check_operands_are_ready(pair, store);
    std::vector<bool> seen(pair.after.size());
    for (std::vector unvisited{store + 1}; !unvisited.empty();) {
      const std::size_t at = unvisited.back();
      unvisited.pop_back();
      const Instruction& next = pair.after[at];
      if (seen[at] || (next.word.get(field::wait_mask) >> plan.state.scoreboard & 1) != 0) continue;
      seen[at] = true;
      INFO("the store at " << store << " and " << next.mnemonic << " at " << at);
      REQUIRE((next.writes.general & data).none());
      if (next.operation == Operation::branch)
        unvisited.push_back(target_index(pair.after, at).value_or(0));
      const bool leaves = next.operation == Operation::exit || next.operands.starts_with('`');
      if (next.guarded() || !leaves || next.operation == Operation::call)
        unvisited.push_back(at + 1);
    }
  }
}

std::vector<std::uint32_t> attribute_offsets(const Bytes& cubin, const Kernel& kernel) {
  const Elf elf(cubin);
  std::vector<std::uint32_t> offsets;
  for (const Attribute& attribute : read_attributes(elf, ".nv.info." + kernel.name)) {
    for (const std::uint64_t at :
         code_offset_fields(attribute).value_or(std::vector<std::uint64_t>())) {
      offsets.push_back(elf.read<std::uint32_t>(at));
    }
  }
  return offsets;
}

/// Returns the last kernel's plan.
SplicePlan check_splice(const Cubin& cubin) {
  const CodeByKernel original = decode(cubin);
  SplicePlan plan{};
  for (const Kernel& kernel : cubin.kernels()) {
    const auto planned = plan_splice(cubin, kernel, original.at(kernel.name));
    if (const auto* refusal = std::get_if<Refusal>(&planned))
      FAIL(kernel.name << ": " << refusal->reason);
    plan = std::get<SplicePlan>(planned);
    const Spliced spliced = apply_splice(cubin, plan, rings);
    const Cubin probed(spliced.cubin);
    Pair pair{plan.code, decode(probed).at(kernel.name), {}};
    for (std::size_t at = 0; at < pair.after.size(); ++at) {
      if (!std::ranges::binary_search(spliced.inserted, at * 16)) pair.position.push_back(at);
    }
    const std::uint32_t register_count = probed.find_kernel(kernel.name)->register_count;
    CHECK(register_count == kernel.register_count + plan.registers_added);
    check_original_is_intact(pair);
    check_probes_use_dead_registers(pair, register_count);
    check_stores_are_awaited(pair, plan);

    std::vector<std::uint32_t> offsets = attribute_offsets(cubin.bytes(), kernel);
    for (std::uint32_t& offset : offsets)
      offset = static_cast<std::uint32_t>(pair.position[offset / 16] * 16);
    CHECK(attribute_offsets(spliced.cubin, kernel) == offsets);
    for (const Kernel& other : cubin.kernels()) {
      if (other.name != kernel.name) CHECK(probed.code(other) == cubin.code(other));
    }
  }
  return plan;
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
    if (start != std::string_view::npos)
      decoded.emplace_back(trim(line.substr(start + 2, line.find(';') - start - 2)));
  }
  REQUIRE(decoded.size() == cases.size());
  for (std::size_t index = 0; index < cases.size(); ++index)
    CHECK(decoded[index] == cases[index].second);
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
