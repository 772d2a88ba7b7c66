// Faults that are planted in real probes, and what liveness tells the verifier.
#include "tracer/amd/splice/verifier.hpp"

#include <random>

#include "platform/errors.hpp"
#include "tests/amd/code_objects.hpp"
#include "tests/support/catch.hpp"
#include "tracer/amd/isa/machine_code.hpp"
#include "tracer/amd/splice/layout.hpp"
#include "tracer/amd/splice/liveness.hpp"
#include "tracer/amd/splice/probes.hpp"
#include "tracer/model/splice_options.hpp"

namespace tuner::test::amd {
namespace {

using tracer::placeholder_rings;
using tracer::ProbeKind;
using tracer::RingLayout;
using tracer::Site;

/// A splice, stopped before its parts are put together.
struct Parts {
  explicit Parts(const std::string& target, const std::string& kernel = "exchange")
      : object(compile_kernels(target)), body(object, *object.find_kernel(kernel)) {
    for (std::uint32_t site = 0; site < plan.sites.size(); ++site) {
      probes.push_back({plan.sites[site].site, write_probe(body, plan, rings, site)});
    }
    REQUIRE(fault() == "none");
  }

  std::string fault(const std::function<void(LaidOutCode&)>& spoil = [](LaidOutCode&) {}) const {
    LaidOutCode laid_out = lay_out(body, probes, {object.free_address()});
    spoil(laid_out);
    return verify(body, CodeObject(object.with_code(plan.kernel, laid_out.code)), laid_out.inserted)
        .value_or("none");
  }

  /// Flips a bit in one of the kernel's own instructions.
  std::string fault_with_flip(const std::string& mnemonic, std::uint32_t byte) const {
    return fault([&](LaidOutCode& laid_out) {
      const Code code = decode(body.target, body.lanes(), laid_out.code);
      const auto found = std::ranges::find_if(code, [&](const Instruction& each) {
        return each.mnemonic.starts_with(mnemonic) &&
               !std::ranges::binary_search(laid_out.inserted, each.offset);
      });
      REQUIRE(found != code.end());
      laid_out.code.at(found->offset + byte) ^= 1;
    });
  }

  void drop(const std::string& start) {
    for (Insertion& probe : probes) {
      std::erase_if(probe.lines, [&](const std::string& line) { return line.starts_with(start); });
    }
  }

  CodeObject object;
  Body body;
  RingLayout rings = placeholder_rings(ProbeKind::pipeline, body.lanes());
  tracer::amd::Plan plan = plan_splice(body, ProbeKind::pipeline, rings.shape, {});
  std::vector<Insertion> probes;
};

TEST_CASE("the AMD verifier finds a changed instruction, branch or address") {
  const Parts parts(GENERATE("gfx908", "gfx1030"));
  CHECK_THAT(parts.fault_with_flip("ds_write", 0), has("is not the kernel's own"));
  CHECK_THAT(parts.fault_with_flip("s_cbranch", 1),
             has("jumps to no instruction") || has("no longer reached"));
  CHECK_THAT(parts.fault_with_flip("s_addc_u32", 4), has("leads to another address"));
  CHECK_THAT(parts.fault([](LaidOutCode& laid_out) { laid_out.inserted.pop_back(); }),
             has("lost or gained"));
}

TEST_CASE("the AMD verifier finds a probe that harms a live register") {
  Parts parts(GENERATE("gfx90a", "gfx1100"));
  const bool is_cdna = parts.body.target.generation == 9;
  const std::string settle = is_cdna ? "s_nop 4" : "s_waitcnt_depctr 0";
  const Liveness liveness(parts.body);
  std::size_t planted = 0;
  for (Insertion& probe : parts.probes) {
    if (probe.site.arrivals != Site::Arrivals::all) continue;
    const Registers& live = liveness.live[probe.site.instruction];
    for (const std::uint32_t place : {0U, 2U, place::exec, place::vectors, place::vectors + 2}) {
      if (!live[place]) continue;
      const std::vector<std::string> clean = probe.lines;
      const std::string name = register_name(place);
      probe.lines.insert(probe.lines.end(), {settle,
                                             name.starts_with("v") ? "v_mov_b32 " + name + ", 0"
                                                                   : "s_mov_b32 " + name + ", 0",
                                             settle});
      CHECK_THAT(parts.fault(), has("finds " + name + " changed"));
      probe.lines = clean;
      ++planted;
    }
  }
  CHECK(planted > 10);
}

TEST_CASE("the AMD verifier finds a register that is not granted, and a wait that is missing") {
  Parts parts(GENERATE("gfx942", "gfx1030", "gfx1200"));
  SECTION("granted") {
    parts.probes.at(1).lines.emplace_back("v_mov_b32 v200, 0");
    CHECK_THAT(parts.fault(), has("v200, which the descriptor does not grant"));
  }
  SECTION("descriptor") {
    parts.plan.kernel.descriptor.shared_bytes -= 4;
    CHECK_THAT(parts.fault(), has("descriptor has changed"));
  }
  SECTION("result") {
    parts.drop("s_waitcnt lgkmcnt");
    parts.drop("s_wait_kmcnt");
    CHECK_THAT(parts.fault(), has("may still be on its way"));
  }
  SECTION("wait states") {
    parts.drop("s_nop");
    parts.drop("s_waitcnt_depctr");
    CHECK_THAT(parts.fault(), has("follows too closely"));
  }
}

TEST_CASE("no probe stands inside a clause") {
  const Parts parts("gfx1100", "buffered");
  const tracer::amd::Plan plan = plan_splice(parts.body, ProbeKind::memory, parts.rings.shape, {});
  const RingLayout rings = placeholder_rings(ProbeKind::memory);
  std::vector<Insertion> probes;
  probes.reserve(plan.sites.size());
  for (std::uint32_t site = 0; site < plan.sites.size(); ++site) {
    probes.push_back({plan.sites[site].site, write_probe(parts.body, plan, rings, site)});
  }
  const Code code = decode(parts.body.target, 32, lay_out(parts.body, probes, {}).code);
  const auto load = std::ranges::find(code, "buffer_load_b32", &Instruction::mnemonic);
  REQUIRE(load != code.end());
  CHECK(load[-1].text == "s_clause 0x1");
  CHECK(load[1].mnemonic == "buffer_load_b32");
}

TEST_CASE("any bytes are AMD instructions or an input error, also where a literal is cut off") {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  for (const Target& target : targets) {
    const Bytes move = assemble(target, 64, {"s_mov_b32 s0, 0x12345"}).at(0);
    CHECK_THROWS_AS(decode(target, 64, move.substr(0, 4)), InputError);
    for (int round = 0; round < 2000; ++round) {
      Bytes noise(4 * (1 + random() % 3), 0);
      std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
      try {
        const Code code = decode(target, 64, noise);
        REQUIRE(code.back().end() == noise.size());
      } catch (const InputError&) {
        continue;
      }
    }
  }
}

TEST_CASE("what LLVM leaves out of an instruction's reads and writes is put right") {
  const auto uses = [](const char* name, std::uint32_t lanes, const std::string& line) {
    const Target& target = *find_target(name);
    const Instruction instruction =
        decode(target, lanes, assemble(target, lanes, {line}).at(0)).at(0);
    std::string reads = "reads";
    std::string writes = ", writes";
    for (std::uint32_t place = 0; place < place::end; ++place) {
      if (instruction.reads[place]) reads += " " + register_name(place);
      if (instruction.writes[place]) writes += " " + register_name(place);
    }
    return reads + writes;
  };
  CHECK(uses("gfx90a", 64, "s_cmov_b32 s1, s2") == "reads s1 s2 scc, writes s1");
  CHECK(uses("gfx90a", 64, "s_bitset1_b32 s1, m0") == "reads s1 m0, writes s1");
  CHECK(uses("gfx90a", 64, "v_accvgpr_write_b32 a3, v1") == "reads exec_lo exec_hi v1, writes a3");
  CHECK(uses("gfx90a", 64, "global_load_short_d16_hi v1, v[2:3], off") ==
        "reads exec_lo exec_hi v1 v2 v3, writes v1");
  CHECK(uses("gfx1030", 32, "v_cmp_eq_u32 vcc_lo, v0, v1") == "reads exec_lo v0 v1, writes vcc_lo");
  CHECK(uses("gfx1030", 64, "v_cmp_eq_u32 vcc, v0, v1") ==
        "reads exec_lo exec_hi v0 v1, writes vcc_lo vcc_hi");
}

}  // namespace
}  // namespace tuner::test::amd
