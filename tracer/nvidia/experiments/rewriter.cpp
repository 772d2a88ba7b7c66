#include "tracer/nvidia/experiments/rewriter.hpp"

#include <algorithm>

#include "tracer/nvidia/experiments/counting_probes.hpp"
#include "tracer/nvidia/experiments/description.hpp"
#include "tracer/nvidia/experiments/edits.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/splice/apply.hpp"
#include "tracer/nvidia/splice/control_bits.hpp"

namespace tuner::tracer::nvidia {
namespace {

Insertions delays_of(const Experiment& experiment, std::size_t instructions) {
  Insertions insertions;
  if (experiment.edit != Edit::delay) return insertions;
  for (const std::uint32_t offset : experiment.offsets) {
    if (offset / instruction_bytes >= instructions) continue;
    std::vector<Word>& words = insertions[{offset / instruction_bytes, Site::Arrivals::all}];
    for (std::uint32_t left = experiment.delay_cycles; left > 0;) {
      const std::uint32_t cycles = std::min(left, Latencies::longest);
      words.push_back(sass::stall(sass::nop(), cycles));
      left -= cycles;
    }
  }
  return insertions;
}

class SassRewriter : public Rewriter {
 public:
  SassRewriter(Cubin cubin, SplicePlan plan, const RewriteTarget& target)
      : cubin_(std::move(cubin)), plan_(std::move(plan)), target_(target) {}

  const SourceMap& source() const override { return plan_.source; }

  std::variant<CountingBinary, Refusal> with_counting_probes() const override {
    return add_counters(cubin_, plan_, Counted::blocks_and_accesses);
  }

  std::variant<ExperimentBinaries, Refusal> with_experiment(
      const Experiment& experiment, const std::vector<InstructionCounts>& counts) const override {
    const auto for_timing = edit(experiment, counts, Purpose::timing);
    if (const auto* refusal = std::get_if<Refusal>(&for_timing)) return *refusal;
    const auto& [cubin, plan] = std::get<Edited>(for_timing);
    auto timed = insert(cubin, plan, delays_of(experiment, plan.code.size()));
    if (const auto* refusal = std::get_if<Refusal>(&timed)) return *refusal;

    const auto for_checking = edit(experiment, counts, Purpose::checking);
    if (const auto* refusal = std::get_if<Refusal>(&for_checking)) return *refusal;
    const auto& checked = std::get<Edited>(for_checking);
    auto counting = add_counters(checked.cubin, checked.plan, Counted::blocks);
    if (const auto* refusal = std::get_if<Refusal>(&counting)) return *refusal;
    return ExperimentBinaries{std::get<Spliced>(std::move(timed)).cubin,
                              std::get<CountingBinary>(std::move(counting))};
  }

 private:
  struct Edited {
    Cubin cubin;
    SplicePlan plan;
  };

  std::variant<Edited, Refusal> edit(const Experiment& experiment,
                                     const std::vector<InstructionCounts>& counts,
                                     Purpose purpose) const {
    auto code = edit_code(cubin_, plan_, counts, experiment, purpose);
    if (const auto* refusal = std::get_if<Refusal>(&code)) return *refusal;
    SplicePlan plan = plan_;
    plan.code = std::get<Code>(std::move(code));
    Bytes bytes;
    for (const Instruction& instruction : plan.code) bytes += instruction.word.bytes();
    Cubin cubin(cubin_.with_code(plan.kernel, bytes,
                                 {[](CodePointer::Kind, std::uint64_t offset) { return offset; }}));
    if (auto obstacle = find_obstacle(cubin, plan.kernel, plan.code)) return Refusal{*obstacle};
    plan.use = analyse_registers(plan.code, counted_flow(plan.code), plan.kernel.register_count,
                                 Architecture::reserved_registers);
    return Edited{std::move(cubin), std::move(plan)};
  }

  std::variant<Spliced, Refusal> insert(const Cubin& cubin, const SplicePlan& plan,
                                        Insertions insertions) const {
    const std::uint32_t pair = plan.cursor.address_pair;
    const std::uint64_t address = target_.scratch_address;
    // The verifier does not know that redirected loads read this pair, so the stall is explicit.
    insertions[{0, Site::Arrivals::from_above}] = {
        sass::move(sass::Uniform{pair}, static_cast<std::uint32_t>(address)),
        sass::stall(sass::move(sass::Uniform{pair + 1}, static_cast<std::uint32_t>(address >> 32)),
                    plan.architecture.latencies.uniform_constant_to_math)};
    const ControlFlow flow = counted_flow(plan.code);
    add_waits(plan, flow, insertions);
    fit_stalls(plan, flow, insertions);
    return insert_verified(cubin, plan, insertions);
  }

  std::variant<CountingBinary, Refusal> add_counters(const Cubin& cubin, SplicePlan plan,
                                                     Counted counted) const {
    const ControlFlow flow = counted_flow(plan.code);
    std::vector<InstructionCounts> rows = describe_instructions(plan.code, flow);
    for (std::size_t at = 0; at < std::min(rows.size(), plan.source.places.size()); ++at) {
      rows[at].line = plan.source.places[at];
    }
    const std::uint32_t warps =
        std::ranges::any_of(plan.code, may_poll) ? target_.warps_to_hold : target_.warps_per_block;
    CountingProbes probes;
    for (const std::uint32_t count : register_counts(plan, warps)) {
      plan.kernel.register_count = count;
      plan.use = analyse_registers(plan.code, flow, count, Architecture::reserved_registers);
      probes = write_counting_probes(plan, flow, rows, counted);
      if (probes.left_out == 0) break;
    }
    auto spliced = insert(cubin, plan, std::exchange(probes.insertions, {}));
    if (const auto* refusal = std::get_if<Refusal>(&spliced)) return *refusal;
    return CountingBinary{std::get<Spliced>(std::move(spliced)).cubin, probes.words(),
                          probes.left_out, [probes, code = std::move(plan.code), rows](auto words) {
                            std::vector<InstructionCounts> counts = rows;
                            read_counters(probes, words, code, counts);
                            return counts;
                          }};
  }

  Cubin cubin_;
  SplicePlan plan_;
  RewriteTarget target_;
};

}  // namespace

std::variant<std::unique_ptr<Rewriter>, Refusal> make_rewriter(Cubin cubin,
                                                               const SplicePlan& decoded,
                                                               const RewriteTarget& target) {
  auto begun = begin_plan(cubin, *cubin.find_kernel(decoded.kernel.name), decoded.code);
  if (const auto* refusal = std::get_if<Refusal>(&begun)) return *refusal;
  auto& plan = std::get<SplicePlan>(begun);
  const auto pair = find_free(uniforms_touched(plan.code), 2, plan.architecture.uniform_registers);
  if (!pair) return Refusal{"it leaves no pair of uniform registers to spare"};
  plan.cursor.address_pair = *pair;
  plan.source = decoded.source;
  return std::make_unique<SassRewriter>(std::move(cubin), std::move(plan), target);
}

}  // namespace tuner::tracer::nvidia
