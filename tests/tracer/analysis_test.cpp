#include <algorithm>
#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tracer/nvidia/analysis/liveness.hpp"
#include "tracer/nvidia/analysis/structure.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;
using Numbers = std::vector<std::size_t>;

/// Made-up code, which can show one hazard at a time.
class Sketch {
 public:
  Sketch& add(const std::string& mnemonic, const Numbers& writes = {}, const Numbers& reads = {},
              const std::string& operands = "") {
    Instruction& next = code_.emplace_back();
    next.word = sass::nop();
    next.mnemonic = mnemonic;
    next.operands = operands;
    next.operation = classify(mnemonic);
    for (const std::size_t number : writes) next.writes.general.set(number);
    for (const std::size_t number : reads) next.reads.general.set(number);
    return *this;
  }

  Sketch& with(Field field, std::uint64_t value) {
    code_.back().word = code_.back().word.with(field, value);
    return *this;
  }

  Sketch& branch_if_p0(std::size_t target) {
    add("BRA", {}, {}, "`(label)").with(field::guard, 0);
    code_.back().word = retargeted(code_.back(), code_.size() - 1, target);
    return *this;
  }

  /// One letter an instruction: B where the register is busy just before it.
  std::string busy(std::size_t number, std::uint32_t register_count = 64) const {
    std::string marks;
    for (const RegisterUse& use : analyse_registers(code_, flow_of(code_), register_count, 2)) {
      marks += use.busy[number] ? 'B' : '.';
    }
    return marks;
  }

 private:
  Code code_;
};

Structure pipeline_of(const Code& code) {
  const ControlFlow flow = flow_of(code);
  return analyse_structure(code, flow, ProbeKind::pipeline,
                           find_sites(code, flow, ProbeKind::pipeline));
}

TEST_CASE("a register is busy from its write to its last read, also around a loop") {
  CHECK(Sketch().add("MOV", {4}).add("FADD", {5}, {4}).add("NOP").add("EXIT").busy(4) == ".B..");
  CHECK(Sketch().add("MOV", {4}).add("FADD", {5}, {4}).branch_if_p0(1).add("EXIT").busy(4) ==
        ".BB.");
}

TEST_CASE("a guarded write does not end the life of the value before it") {
  Sketch sketch;
  sketch.add("MOV", {4}).add("MOV", {4}).with(field::guard, 0).add("FADD", {5}, {4}).add("EXIT");
  CHECK(sketch.busy(4) == ".BB.");
}

TEST_CASE("a store holds its data until its scoreboard is waited for, on every path") {
  Sketch sketch;
  sketch.add("STG.E", {}, {4}).with(field::read_scoreboard, 3).branch_if_p0(4);
  sketch.add("NOP").with(field::wait_mask, 1 << 3).add("NOP").add("NOP").add("EXIT");
  CHECK(sketch.busy(4) == "BBB.BB");
}

TEST_CASE("with no scoreboard, a slow instruction holds its registers until they are rewritten") {
  CHECK(Sketch()
            .add("LDC", {4})
            .add("NOP")
            .with(field::wait_mask, 63)
            .add("MOV", {4})
            .add("EXIT")
            .busy(4) == ".BB.");
}

TEST_CASE("an MMA holds its operands until no group is left in flight") {
  Sketch sketch;
  sketch.add("HGMMA.64x128x16", {24}, {8}, "R24, R8, gdesc[UR4], R24, gsb0");
  sketch.add("WARPGROUP.DEPBAR.LE", {}, {}, "gsb0, 0x1")
      .add("WARPGROUP.DEPBAR.LE", {}, {}, "gsb0, 0x0");
  CHECK(sketch.add("EXIT").busy(8) == "BBB.");
}

TEST_CASE("an MMA's accumulators are taken from its fence on") {
  Sketch sketch;
  sketch.add("WARPGROUP.ARRIVE")
      .add("NOP")
      .add("HGMMA.64x128x16", {24}, {}, "R24, gdesc[UR4], RZ, gsb0");
  CHECK(sketch.add("WARPGROUP.DEPBAR.LE", {}, {}, "gsb0, 0x0").add("EXIT").busy(24) == ".BBB.");
}

TEST_CASE(
    "mma.sync holds what it reads for 16 cycles, and what it writes until that is rewritten") {
  Sketch sketch;
  sketch.add("HMMA.16816.F32", {24}, {8}).with(field::stall_cycles, 8);
  sketch.add("NOP")
      .with(field::stall_cycles, 7)
      .add("NOP")
      .with(field::stall_cycles, 1)
      .add("EXIT");
  CHECK(sketch.busy(8) == "BBB.");
  CHECK(sketch.busy(24) == ".BBB");
}

TEST_CASE("the ceiling follows USETMAXREG, less the hardware's two registers") {
  Sketch sketch;
  sketch.add("USETMAXREG.TRY_ALLOC.CTAPOOL", {}, {}, "UP0, 0xf0");
  sketch.add("USETMAXREG.DEALLOC.CTAPOOL", {}, {}, "0x18").add("EXIT");
  CHECK(sketch.busy(21, 168) == "...");
  CHECK(sketch.busy(22, 168) == "..B");
  CHECK(sketch.busy(237, 168) == "B.B");
  CHECK(sketch.busy(238, 168) == "BBB");
}

/// The phases met by following the first way on from each site, until the walk repeats itself.
std::vector<std::string> turn_from(const Structure& structure, const std::string& first) {
  auto phase = std::ranges::find(structure.phases, first, &Phase::name);
  std::vector<std::string> names;
  for (std::set<std::uint32_t> seen;
       phase != structure.phases.end() && seen.insert(phase->from_site).second;
       phase = std::ranges::find(structure.phases, phase->to_site, &Phase::from_site)) {
    names.push_back(phase->name);
  }
  return names;
}

TEST_CASE("the attention loop's phases are found from its binary alone") {
  const Code code = decode(compile_attention({{"PINGPONG", 1}})).at("attention_full");
  const Structure structure = pipeline_of(code);
  std::vector<std::string> turn = turn_from(structure, "wait data for mma-ss");
  std::erase(turn, "math");
  CHECK(turn == std::vector<std::string>{"wait data for mma-ss", "issue mma-ss", "wait mma-ss",
                                         "wait barrier", "softmax", "wait data for mma-rs",
                                         "issue mma-rs", "wait mma-rs"});
  CHECK(std::ranges::count(structure.phases, PhaseKind::buffer_wait, &Phase::kind) == 3);
}

TEST_CASE("with two MMAs in flight, each wait is named after the one that it ends") {
  const Code code = decode(compile_attention({{"OVERLAP", 1}})).at("attention_full");
  const Structure structure = pipeline_of(code);
  std::vector<std::string> waits;
  for (const Phase& phase : structure.phases) {
    if (phase.kind == PhaseKind::tensor_wait) waits.push_back(phase.name);
  }
  CHECK(waits ==
        std::vector<std::string>{"wait mma-ss", "wait mma-ss", "wait mma-rs", "wait mma-rs"});
}

TEST_CASE("a predicate that is packed into a register counts as read") {
  const Code code = decode(compile(R"(
      extern "C" __global__ void many_predicates(float* out, int turns) {
        const int thread = threadIdx.x;
        const float own = out[thread];
        for (int turn = 0; turn < turns; ++turn) {
      #pragma unroll
          for (int step = 1; step < 14; ++step) {
            const float value = __shfl_up_sync(~0u, own, step);
            if (thread > step * 7) asm volatile("st.global.f32 [%0], %1;" ::"l"(out + step), "f"(value));
          }
          __syncthreads();
        }
      })"))
                        .at("many_predicates");
  int packed = 0;
  for (const Instruction& each : code) {
    if (each.family() != "P2R" || each.guarded()) continue;
    ++packed;
    CHECK(each.reads.predicate == RegisterSet(last_number(each)));
  }
  CHECK(packed > 0);
}

TEST_CASE("a predicate that is unpacked from a register counts as written") {
  const Code code = decode(compile(R"(
      extern "C" __global__ void tests_bits(float* out, int bits) {
      #pragma unroll
        for (int bit = 0; bit < 7; ++bit) {
          if ((bits + threadIdx.x) >> bit & 1) asm volatile("st.global.f32 [%0], %1;" ::"l"(out + bit), "f"(1.f));
        }
      })"))
                        .at("tests_bits");
  const auto unpacking = std::ranges::find(code, "R2P", &Instruction::family);
  REQUIRE(unpacking != code.end());
  CHECK(unpacking->writes.predicate == RegisterSet(last_number(*unpacking)));
}

}  // namespace
}  // namespace tuner::test
