// Each kind of fault is planted in sound probes, and must be found.
#include "tracer/nvidia/verify/verifier.hpp"

#include <functional>

#include "platform/installation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/splice/apply.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

class Patient {
 public:
  Patient(Cubin cubin, const std::string& kernel)
      : cubin_(std::move(cubin)),
        plan_(std::get<SplicePlan>(
            plan_splice(cubin_, *cubin_.find_kernel(kernel), decode(cubin_).at(kernel)))),
        scheduled_(schedule_probes(
            plan_, plan_rings(ProbeKind::pipeline, {{132, 1, 1}, {384, 1, 1}}, 1U << 28))) {}

  const SplicePlan& plan() const { return plan_; }

  std::size_t first(Operation operation) const {
    return static_cast<std::size_t>(
        std::ranges::find(plan_.code, operation, &Instruction::operation) - plan_.code.begin());
  }

  Insertions probes() const { return scheduled_; }

  Spliced insert(const Insertions& insertions) const {
    return insert_code(cubin_, plan_.kernel, plan_.code, insertions);
  }

  std::string verdict(const Spliced& spliced) const {
    const auto fault = verify(cubin_, Cubin(spliced.cubin), plan_.kernel.name, plan_.code,
                              spliced.inserted, plan_.architecture);
    return fault ? fault->problem : "sound";
  }

  std::string with_extra(std::size_t at, Word word) const {
    Insertions insertions = probes();
    insertions[{at, Site::Arrivals::all}].push_back(sass::stall(word, 15));
    return verdict(insert(insertions));
  }

  /// Changes every probe instruction that has the opcode of `like`.
  std::string with_changed(Word like, Field field, std::uint64_t value) const {
    Insertions insertions = probes();
    for (auto& [site, words] : insertions) {
      for (Word& word : words) {
        if (word.get(field::opcode) == like.get(field::opcode)) word = word.with(field, value);
      }
    }
    return verdict(insert(insertions));
  }

  /// Flips one bit of the original instruction `at`, in the spliced binary.
  std::string with_flipped(std::size_t at, unsigned bit) const {
    Spliced spliced = insert(probes());
    std::size_t offset = at * instruction_bytes;
    for (const std::uint32_t inserted : spliced.inserted) {
      offset += inserted <= offset ? instruction_bytes : 0;
    }
    const Cubin probed(spliced.cubin);
    const std::size_t start =
        spliced.cubin.find(probed.code(*probed.find_kernel(plan_.kernel.name)));
    char& byte = spliced.cubin.at(start + offset + bit / 8);
    byte = static_cast<char>(byte ^ 1 << bit % 8);
    return verdict(spliced);
  }

 private:
  Cubin cubin_;
  SplicePlan plan_;
  Insertions scheduled_;
};

TEST_CASE("the verifier finds a changed original") {
  const Patient attention(compile_attention(), "attention_full");
  REQUIRE(attention.verdict(attention.insert(attention.probes())) == "sound");
  CHECK_THAT(attention.with_flipped(attention.first(Operation::exponential), 16),
             has("differs from the original"));
  CHECK_THAT(attention.with_flipped(attention.first(Operation::exponential), 116),
             has("differs from the original"));
  CHECK_THAT(attention.with_flipped(attention.first(Operation::tensor_wait), 106),
             has("differs from the original"));
  CHECK_THAT(attention.with_flipped(attention.first(Operation::branch), 23),
             has("no longer names"));
  CHECK_THAT(attention.with_extra(9, attention.plan().code[attention.first(Operation::exit)].word),
             has("no probe has"));

  Spliced unclaimed = attention.insert(attention.probes());
  unclaimed.inserted.erase(unclaimed.inserted.begin());
  CHECK_THAT(attention.verdict(unclaimed), has("the original has ended"));
}

TEST_CASE("the verifier finds a write to a register that is not the probe's") {
  using namespace sass;
  const Patient attention(compile_attention(), "attention_full");
  const Code& code = attention.plan().code;
  const std::size_t softmax = attention.first(Operation::exponential);
  const std::size_t mma = attention.first(Operation::async_mma);
  const auto operand = [&](std::size_t at, Field field) {
    return static_cast<std::uint32_t>(code[at].word.get(field));
  };
  CHECK_THAT(attention.with_extra(softmax, move(Register{operand(softmax, field::source_b)}, 0)),
             has("reads what a probe wrote"));
  CHECK_THAT(attention.with_extra(mma, move(Register{operand(mma, field::destination)}, 0)),
             has("in flight"));
  CHECK_THAT(attention.with_extra(softmax, move(Register{238}, 0)), has("above the ceiling"));
  CHECK_THAT(attention.with_extra(attention.first(Operation::bulk_load), move(Register{22}, 0)),
             has("above the ceiling"));
  CHECK_THAT(attention.with_extra(softmax, move(Uniform{4}, 0)),
             has("uniform register of the kernel's"));
  CHECK_THAT(
      attention.with_changed(store(generations::hopper, Uniform{}, zero, {}), field::source_b, 100),
      has("never stored"));
  const auto& use = attention.plan().use;
  std::size_t fresh = softmax;
  while (code[fresh].writes.general.count() != 1 ||
         (code[fresh].writes.general & use[fresh].busy).any()) {
    ++fresh;
  }
  CHECK_THAT(attention.with_extra(fresh, move(Register{operand(fresh, field::destination)}, 0)),
             has("may have overwritten"));
  CHECK_THAT(attention.with_extra(softmax, store(generations::hopper, Register{2}, {})),
             has("registers of the kernel's"));
  const auto guarded = std::ranges::find_if(code, &Instruction::guarded);
  CHECK_THAT(
      attention.with_extra(static_cast<std::size_t>(guarded - code.begin()),
                           elect(generations::hopper,
                                 static_cast<std::uint32_t>(guarded->word.get(field::guard) % 8))),
      has("reads what a probe wrote"));
}

TEST_CASE("the verifier finds a hazard that is not covered") {
  using namespace sass;
  const Patient attention(compile_attention(), "attention_full");
  const Word store = sass::store(generations::hopper, Uniform{}, zero, {});
  CHECK_THAT(attention.with_changed(move(Register{}, 0), field::stall_cycles, 1), has("not ready"));
  CHECK_THAT(attention.with_changed(move(Uniform{}, 0), field::stall_cycles, 1), has("not ready"));
  CHECK_THAT(attention.with_changed(store, field::read_scoreboard, no_scoreboard),
             has("sets no scoreboard"));
  CHECK_THAT(attention.with_changed(read_special({}, {}), field::stall_cycles, 1),
             has("before its scoreboard is set"));
  CHECK_THAT(attention.with_changed(read_timer({}, {}), field::wait_mask, 0), has("before a wait"));
  CHECK_THAT(attention.with_changed(shift_right({}, {}, 0), field::wait_mask, 0),
             has("before a wait"));

  // Here probes borrow registers that the kernel takes back, so the waits on NOPs matter.
  const Patient tight(compile(read_file(installation::shared("test-kernels/awkward.cu"))),
                      "finish");
  REQUIRE(tight.verdict(tight.insert(tight.probes())) == "sound");
  CHECK_THAT(tight.with_changed(nop(), field::wait_mask, 0), has("before a wait"));
}

}  // namespace
}  // namespace tuner::test
