// No GPU runs these probes. A warp's walk through their text stands in for it, and the splicer is
// the oracle for the phases.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "harness/task/task_file.hpp"
#include "platform/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/made_up_records.hpp"
#include "tracer/baselines/preservation.hpp"
#include "tracer/baselines/probe_text.hpp"
#include "tracer/baselines/ptxas.hpp"
#include "tracer/baselines/recompiler.hpp"
#include "tracer/baselines/ring_constants.hpp"
#include "tracer/diagnose/disagreement.hpp"
#include "tracer/nvidia/binary/module_data.hpp"
#include "tracer/nvidia/binary/symbols.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

constexpr const char* odd_kernels = R"(
#include <cstdio>
#include <tuner/v1/hopper.cuh>
using namespace tuner::hopper;
__constant__ float table[4] = {1, 2, 3, 4};

extern "C" __global__ void conditions(float* x, int n) {
  if (threadIdx.x == 0) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
  x[n] = table[n & 3] + clock();
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 7; @p exit; }" ::"r"(n) : "memory");
  if (x[1] > 3) {
    asm volatile("bar.sync 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 2, 32;" ::: "memory");
  }
  printf("} // ; %d", n);
}

__device__ bool has_passed(MBarrier& barrier, int parity) {
  int passed;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
               "selp.u32 %0, 1, 0, p; }"
               : "=r"(passed) : "r"(shared_address(&barrier)), "r"(parity) : "memory");
  return passed;
}

extern "C" __global__ void waits(float* x, int n) {
  __shared__ MBarrier barriers[3];
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    while (!has_passed(barriers[0], i & 1)) {}
    x[i] = 1;
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;"
                 "@p bra done; bra again; done: }"
                 ::"r"(shared_address(barriers + 1)), "r"(i & 1) : "memory");
    x[i + n] = 2;
    if (!has_passed(barriers[2], i & 1)) {
      while (!has_passed(barriers[2], i & 1)) __nanosleep(20);
    }
    x[i - n] = 3;
  }
}

extern "C" __global__ void loops(float* x, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += x[i * n];
  for (int i = 0; i < n; ++i) {
    __syncthreads();
    x[i] += sum;
  }
}

extern "C" __global__ void named(float* x) {
  float value = x[threadIdx.x];
  // tuner phase: squares
#pragma unroll
  for (int i = 0; i < 40; ++i) value = value * value + i;
  // tuner phase: sines
#pragma unroll
  for (int i = 0; i < 40; ++i) value = __sinf(value);
  // tuner phase:
  x[threadIdx.x] = value;
}
)";

struct Built {
  std::string source;
  std::string ptx;
  Cubin cubin;
};

Built build_both(const std::string& source, const agent::KnobValues& knobs = {}) {
  return {source, compile_to_ptx(source, knobs), compile(source, knobs, "sm_90a", {"-lineinfo"})};
}

Built build_seed(const std::string& task, const agent::KnobValues& changes = {}) {
  agent::Candidate seed = harness::load_task(task).seed_candidate();
  for (const auto& [name, value] : changes) seed.knobs.at(name) = value;
  return build_both(seed.source, seed.knobs);
}

Built build_overlapped_attention() {
  return build_seed("flash_attention", {{"OVERLAP", 1}, {"PERSISTENT", 1}, {"PINGPONG", 1}});
}

Built build_holder_of(const std::string& kernel) {
  if (kernel == "attention_full") return build_overlapped_attention();
  return kernel == "gemm" || kernel == "saxpy" ? build_seed(kernel) : build_both(odd_kernels);
}

SpliceOptions with_source(const Built& built) {
  return {.reads_source = true, .sources = {{"kernel.cu", built.source}}};
}

ProbedKernel accepted(const std::variant<ProbedKernel, Refusal>& outcome) {
  if (const auto* refusal = std::get_if<Refusal>(&outcome)) FAIL(refusal->reason);
  return std::get<ProbedKernel>(outcome);
}

ProbedKernel probe(const Built& built, const std::string& kernel) {
  return accepted(
      Recompiler(ptxas(), nvdisasm())
          .probe(built.ptx, built.cubin.bytes(), kernel, placeholder_rings(), with_source(built)));
}

/// What two tracers must agree on: each wait, MMA and load, with its barrier and its work.
std::multiset<std::string> landmarks(const ProbedKernel& kernel) {
  std::map<std::uint32_t, std::string> by_site;
  for (const Phase& phase : kernel.plan->table.phases) {
    if (!is_wait(phase.kind) && !phase.issues_mma && !phase.issues_loads) continue;
    const Barrier barrier = phase.facts.awaits.value_or(Barrier());
    by_site[phase.from_site] = fmt::format("{} {:#x} {}", name_of(phase.kind),
                                           barrier.id.value_or(0), phase.facts.mma_flops);
  }
  std::multiset<std::string> found;
  for (const auto& [site, landmark] : by_site) found.insert(landmark);
  return found;
}

std::ptrdiff_t count_of(const Code& code, Operation operation) {
  return std::ranges::count(code, operation, &Instruction::operation);
}

Bytes ring_constants_of(const Bytes& cubin) {
  const Elf elf(cubin);
  const std::vector<Symbol> symbols = read_symbols(elf);
  const auto symbol = std::ranges::find(symbols, ptx::ring_constants_name, &Symbol::name);
  REQUIRE(symbol != symbols.end());
  return Bytes(
      elf.contents(symbol->entry.st_shndx).substr(symbol->entry.st_value, symbol->entry.st_size));
}

/// Lane 0 of a warp. It carries out the probes' instructions, and takes branches at random.
class Walker {
 public:
  Walker(const RingLayout& rings, std::uint32_t warp, Bytes constants, Ring& memory)
      : rings_(rings), constants_(std::move(constants)), memory_(memory), random_(warp) {
    const std::uint32_t warps = rings.shape.warps_per_block();
    set_index("ctaid", warp / warps, rings.shape.grid);
    set_index("tid", warp % warps * lanes_in_warp, rings.shape.block);
    values_["%laneid"] = 0;
    values_["%smid"] = warp / warps;
  }

  /// Returns the cycles from each clock read to the next.
  std::vector<std::uint32_t> walk(const ptx::Body& body) {
    for (std::size_t at = 0;; ++at) {
      const ptx::Statement& statement = body[at];
      if (statement.kind != ptx::Statement::Kind::instruction) continue;
      if (statement.text.find("%tuner_") != std::string::npos) {
        run(statement);
      } else if (is_taken(statement, at)) {
        if (statement.exits()) return {cycles_.begin() + 1, cycles_.end()};
        if (!statement.targets.empty()) at = statement.targets.front();
      }
    }
  }

 private:
  void set_index(const std::string& name, std::uint32_t index,
                 const std::array<std::uint32_t, 3>& sizes) {
    for (std::size_t axis = 0; axis < 3; index /= sizes.at(axis++)) {
      values_[fmt::format("%{}.{}", name, "xyz"[axis])] = index % sizes.at(axis);
      values_[fmt::format("%n{}.{}", name, "xyz"[axis])] = sizes.at(axis);
    }
  }

  /// Loops turn more often than not. A guarded exit is reached only where its guard has just
  /// failed.
  bool is_taken(const ptx::Statement& statement, std::size_t at) {
    if (statement.guard.empty() || statement.targets.empty()) return statement.guard.empty();
    return random_() % 4 < (statement.targets.front() < at ? 3U : 1U);
  }

  std::uint64_t value_of(const std::string& operand) {
    if (operand == "%clock") {
      clock_ += cycles_.emplace_back(1 + random_() % 1000);
      return clock_ & ~0U;
    }
    if (operand.starts_with("%globaltimer")) return clock_;
    if (operand.starts_with('$')) return 0;
    if (operand.starts_with('%')) return values_.at(operand);
    return static_cast<std::uint64_t>(std::stoll(operand, nullptr, 0));
  }

  std::uint64_t address_of(const std::string& operand) {
    std::uint64_t address = 0;
    for (const std::string_view term : split(operand, "+")) address += value_of(std::string(term));
    return address;
  }

  void run(const ptx::Statement& statement) {
    if (!statement.guard.empty() && values_.at(statement.guard) == 0) return;
    std::string text = statement.operands;
    std::erase_if(text, [](char letter) { return std::string_view("{}[] ").find(letter) < 5; });
    const std::vector<std::string_view> parts = split(text, ",");
    const std::vector<std::string> operands(parts.begin(), parts.end());
    if (statement.is("st")) {
      const std::uint64_t address = address_of(operands[0]);
      REQUIRE(address % (4 * (operands.size() - 1)) == 0);
      for (std::size_t word = 1; word < operands.size(); ++word) {
        memory_.at((address - rings_.address) / 4 + word - 1) = value_of(operands[word]) & ~0U;
      }
    } else if (statement.operands.starts_with('{')) {
      values_[operands[0]] = value_of(operands[2]) & ~0U;
      values_[operands[1]] = value_of(operands[2]) >> 32;
    } else {
      const bool wide = statement.name.ends_with("64") || statement.is("mad.wide");
      const std::uint64_t result = compute(statement, operands);
      values_[operands[0]] = wide ? result : result & ~0U;
    }
  }

  std::uint64_t compute(const ptx::Statement& statement, const std::vector<std::string>& operands) {
    const auto in = [&](std::size_t index) { return value_of(operands.at(index)); };
    if (statement.is("mov")) return operands.size() == 2 ? in(1) : in(1) | in(2) << 32;
    if (statement.is("add")) return in(1) + in(2);
    if (statement.is("mul")) return in(1) * in(2);
    if (statement.is("mad")) return in(1) * in(2) + in(3);
    if (statement.is("shr")) return in(1) >> in(2);
    if (statement.is("setp.eq")) return in(1) == in(2) ? 1 : 0;
    if (statement.is("setp.lt.and")) return in(1) < in(2) ? in(3) : 0;
    std::uint64_t result = 0;
    if (statement.is("ld.const")) {
      constants_.copy(reinterpret_cast<char*>(&result), sizeof(result), address_of(operands[1]));
      return result;
    }
    REQUIRE(statement.name == "lop3.b32");
    for (std::uint32_t bit = 0; bit < 32; ++bit) {
      const auto row = (in(1) >> bit & 1) * 4 + (in(2) >> bit & 1) * 2 + (in(3) >> bit & 1);
      result |= (in(4) >> row & 1) << bit;
    }
    return result;
  }

  const RingLayout& rings_;
  Bytes constants_;
  Ring& memory_;
  std::mt19937 random_;
  std::map<std::string, std::uint64_t> values_;
  std::uint64_t clock_ = 0x1ffff0000;  // Its low word soon wraps.
  std::vector<std::uint32_t> cycles_;
};

struct Walked {
  Trace trace;
  std::vector<std::vector<std::uint32_t>> cycles;  ///< Of each warp.
};

Walked walk_launch(const Built& built, const std::string& kernel, RingLayout rings) {
  rings.shape = {{3, 2, 2}, {16, 3, 2}};
  rings.address = 0x7f12ffff0000;  // Its rings lie on both sides of a carry.
  const ProbedKernel probed = accepted(
      Recompiler(ptxas(), nvdisasm()).probe(built.ptx, built.cubin.bytes(), kernel, rings));
  const ptx::KernelText text = ptx::read_kernel(built.ptx, kernel);
  const ptx::SiteGraph graph = ptx::find_site_graph(text.body);
  const ptx::Body body =
      ptx::read_kernel(ptx::write_probed_module(text, graph, ptx::lay_out_stamps(graph.sites)).text,
                       kernel)
          .body;
  const Bytes constants = ring_constants_of(probed.spliced.cubin);
  Ring memory(std::size_t{rings.rings} * rings.ring_bytes / 4);
  Walked walked;
  for (std::uint32_t warp = 0; warp < rings.shape.warps(); ++warp) {
    walked.cycles.push_back(Walker(rings, warp, constants, memory).walk(body));
  }
  rings.address = 0;
  walked.trace = read_records(probed.plan->table, rings, source_of(memory),
                              {.blocks = rings.shape.blocks(), .steps_in_warp = 100'000});
  return walked;
}

constexpr std::uint32_t walked_warps = 36;

TEST_CASE("PTX probes mark the splicer's waits and MMAs, and serialise none") {
  const bool overlaps = GENERATE(false, true);
  const std::string kernel = overlaps ? "attention_full" : "attention_causal";
  INFO(kernel);
  const Built built = overlaps ? build_overlapped_attention() : build_seed("flash_attention");
  const ProbedKernel probed = probe(built, kernel);
  const ProbedKernel spliced =
      accepted(Splicer(nvdisasm()).splice(built.cubin.bytes(), kernel, placeholder_rings()));
  CHECK(landmarks(probed) == landmarks(spliced));

  const Code& code = probed.plan->code;
  CHECK(count_of(code, Operation::tensor_wait) ==
        count_of(spliced.plan->code, Operation::tensor_wait));
  CHECK(std::ranges::count(code, "STL", &Instruction::family) == 0);
  CHECK(probed.plan->registers_added == 0);
  CHECK(probed.original_sha256 == spliced.original_sha256);
  for (const Phase& phase : probed.plan->table.phases) {
    INFO(phase.name);
    CHECK(phase.facts.source.starts_with("kernel.cu:"));
    CHECK(phase.facts.stores == (phase.kind == PhaseKind::memory));
    if (phase.kind != PhaseKind::barrier_wait) continue;
    const std::size_t end = probed.plan->table.site_offsets[phase.to_site] / instruction_bytes;
    std::size_t at = end - 1;
    while (!ends_deferred_wait(code[at]) && !defers_blocking(code[at])) --at;
    CHECK(ends_deferred_wait(code[at]));
  }
}

TEST_CASE("PTX probes bracket an mbarrier wait, however its loop is written") {
  const std::multiset<std::string> found = landmarks(probe(build_both(odd_kernels), "waits"));
  CHECK(found ==
        std::multiset<std::string>{"data_wait 0x400 0", "data_wait 0x408 0", "data_wait 0x410 0"});
}

TEST_CASE("PTX probes mark the phases that comments name") {
  const ProbedKernel probed = probe(build_both(odd_kernels), "named");
  const std::vector<Phase>& phases = probed.plan->table.phases;
  CHECK(std::ranges::count(phases, "squares", &Phase::name) == 1);
  CHECK(std::ranges::count(phases, "sines", &Phase::name) == 1);
}

TEST_CASE("PTX probes write records from which every step of every warp is read back") {
  const std::string kernel = GENERATE(as<std::string>(), "attention_full", "gemm", "saxpy",
                                      "conditions", "waits", "loops");
  INFO(kernel);
  const Built built = build_holder_of(kernel);
  const auto [trace, cycles] =
      walk_launch(built, kernel, {.shape = {}, .rings = walked_warps, .ring_bytes = 1U << 14});
  CHECK(trace.lost_records == 0);
  CHECK(trace.unmatched_stamps == 0);
  CHECK(trace.sm_megahertz == Approx(1000));
  REQUIRE(trace.warps.size() == walked_warps);
  for (std::size_t warp = 0; warp < walked_warps; ++warp) {
    CHECK(trace.warps[warp].cycles == cycles[warp]);
    CHECK(trace.warps[warp].sm == trace.warps[warp].block);
  }
  const bool is_specialised = kernel == "attention_full" || kernel == "gemm";
  CHECK((trace.find_role(Role::consumer) != nullptr) == is_specialised);
  CHECK((trace.find_role(Role::producer) != nullptr) == is_specialised);
}

TEST_CASE("PTX probes keep to their rings when those are small and too few") {
  const auto [trace, cycles] =
      walk_launch(build_seed("flash_attention"), "attention_causal",
                  {.shape = {}, .rings = walked_warps - 3, .ring_bytes = 256});
  CHECK(trace.lost_records > 3);
  CHECK(trace.unmatched_stamps == 0);
  REQUIRE(trace.warps.size() == walked_warps - 3);
  for (std::size_t warp = 0; warp < trace.warps.size(); ++warp) {
    const Span span = trace.warps[warp].span;
    CHECK(span.end_ns - span.start_ns == std::reduce(cycles[warp].begin(), cycles[warp].end()));
  }
}

TEST_CASE("PTX is compiled once for all rings, and the result needs no variable of the probes") {
  const Built built = build_both(odd_kernels);
  Recompiler recompiler(ptxas(), nvdisasm());
  const auto with = [&](std::uint64_t address, std::uint32_t warps_to_hold) {
    return accepted(recompiler.probe(built.ptx, built.cubin.bytes(), "conditions",
                                     placeholder_rings().placed_in(address),
                                     {.warps_to_hold = warps_to_hold}));
  };
  const ProbedKernel first = with(1U << 20, 1);
  const ProbedKernel second = with(1U << 24, 8);
  CHECK(first.plan == second.plan);
  CHECK(ring_constants_of(first.spliced.cubin) != ring_constants_of(second.spliced.cubin));
  const Cubin cubin(second.spliced.cubin);
  CHECK(data_symbols(cubin, *cubin.find_kernel("conditions")) ==
        data_symbols(built.cubin, *built.cubin.find_kernel("conditions")));
}

TEST_CASE("PTX probes answer for all that differs from the original") {
  const Built built = build_seed("saxpy");
  const Code original = decode(built.cubin).at("saxpy");
  Code again = decode(ptx::assemble(built.ptx, "saxpy", ptxas())).at("saxpy");
  CHECK(ptx::preserved_percent(original, again) == 100);
  again.insert(again.begin() + 3, again.back());
  CHECK(ptx::preserved_percent(original, again) == 100);
  std::swap(again[0], again[1]);
  CHECK(ptx::preserved_percent(original, again) ==
        Approx(100 - 100 / static_cast<double>(original.size())));

  const ProbedKernel probed = probe(built, "saxpy");
  CHECK(probed.spliced.preserved_percent < 100);
  CHECK(probed.plan->registers_added == Cubin(probed.spliced.cubin).kernels().at(0).register_count -
                                            built.cubin.kernels().at(0).register_count);
}

TEST_CASE("PTX that is not understood is refused by name") {
  const Built built = build_seed("saxpy");
  const auto refusal = [&](const std::string& ptx, const SpliceOptions& options = {}) {
    return std::get<Refusal>(
               Recompiler(ptxas(), nvdisasm())
                   .probe(ptx, built.cubin.bytes(), "saxpy", placeholder_rings(), options))
        .reason;
  };
  const auto with = [&](const std::string& statements) {
    return std::string(built.ptx).insert(built.ptx.find("ret;"), statements);
  };
  std::string barriers;
  for (int count = 0; count < 1000; ++count) barriers += "bar.sync 0;\n";
  CHECK_THAT(refusal(""), has("no such kernel"));
  CHECK_THAT(refusal(built.ptx.substr(0, built.ptx.find("ret;"))), has("ends inside the kernel"));
  CHECK_THAT(refusal(with("bra nowhere;")), has("no label nowhere"));
  CHECK_THAT(refusal(with("list: brx.idx %r1, list;")), has("no table"));
  CHECK_THAT(refusal(with(std::string(100, '{'))), has("too deeply"));
  CHECK_THAT(refusal(with("mov.u32 %tuner_written, 0;")), has("%tuner_"));
  CHECK_THAT(refusal(with("frobnicate;")), has("ptxas exited") && has("frobnicate"));
  CHECK_THAT(refusal(with(barriers)), has("more than 1000 sites"));
  CHECK_THAT(refusal(built.ptx, {.kind = ProbeKind::memory}), has("no memory probes"));
  CHECK_THAT(refusal(built.ptx, {.sites = {std::uint64_t{16}}}), has("requested sites"));
}

TEST_CASE("PTX with any control flow gets stamps that tell its routes apart") {
  constexpr auto pieces = std::to_array<const char*>(
      {"@%p bra a{0};", "@%p bra a{0};", "bra a{0};", "bar.sync 0;", "@%p ret;",
       "mbarrier.try_wait.b64 %p, [%r], 0;", "wgmma.fence;", "st.global.u32 [%r], 0;"});
  std::mt19937 random(GENERATE(range(0U, 200U)));
  std::string text = ".entry k() {";
  for (std::size_t label = 0; label < 12; ++label) {
    text += fmt::format("a{}:", label);
    for (std::size_t count = random() % 8; count > 0; --count) {
      text += fmt::format(fmt::runtime(pieces.at(random() % pieces.size())), random() % 12);
    }
  }
  const ptx::SiteGraph graph = ptx::find_site_graph(ptx::read_kernel(text + "}", "k").body);
  const ptx::StampLayout layout = ptx::lay_out_stamps(graph.sites);
  std::set<std::vector<std::uint32_t>> seen;
  for (const ptx::Route& route : layout.routes) {
    std::vector<std::uint32_t> words;
    for (const std::uint32_t site : std::span(route).subspan(1)) {
      words.push_back(layout.stamps[site].word);
    }
    REQUIRE(std::ranges::adjacent_find(words, std::greater_equal()) == words.end());
    REQUIRE(words.back() <= last_stamp_word(ProbeKind::pipeline));
    words.insert(words.end(), {route.front(), route.back()});
    REQUIRE(seen.insert(words).second);
  }
}

TEST_CASE("PTX and spliced traces are compared by role and kind, the largest difference first") {
  const auto phase = [](PhaseKind kind, std::uint64_t cycles) {
    return PhaseTimes{.name = "", .kind = kind, .total_cycles = cycles};
  };
  using enum PhaseKind;
  Trace first;
  first.roles = {
      {Role::consumer, 8, 100, {phase(softmax, 30), phase(data_wait, 50), phase(softmax, 20)}}};
  Trace second;
  second.roles = {
      {Role::consumer, 8, 200, {phase(softmax, 180), phase(data_wait, 10), phase(math, 10)}},
      {Role::producer, 1, 10, {phase(buffer_wait, 10)}}};
  const std::vector<Disagreement> found = find_disagreements(first, second);
  REQUIRE(found.size() == 4);
  CHECK(found[0].role == Role::producer);
  CHECK(found[0].first_share == 0);
  CHECK(found[1].kind == data_wait);
  CHECK(found[2].first_share == Approx(0.5));
  CHECK(found[2].second_share == Approx(0.9));
  CHECK(found[3].kind == math);
}

}  // namespace
}  // namespace tuner::test
