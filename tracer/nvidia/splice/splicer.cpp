#include "tracer/nvidia/splice/splicer.hpp"

#include <algorithm>

#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "tracer/nvidia/analysis/annotations.hpp"
#include "tracer/nvidia/analysis/phase_facts.hpp"
#include "tracer/nvidia/splice/apply.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr std::size_t plans_kept = 64;

/// If the verifier rejects the probes in called functions, the kernel's own body is still traced.
std::variant<SplicePlan, Refusal> plan_with_fallback(const Cubin& cubin, const Kernel& kernel,
                                                     Code code, PlanOptions options) {
  auto planned = plan_splice(cubin, kernel, std::move(code), options);
  const auto* plan = std::get_if<SplicePlan>(&planned);
  if (plan == nullptr || plan->entered_calls.empty() ||
      std::holds_alternative<Spliced>(
          apply_splice(cubin, *plan, placeholder_rings(options.kind)))) {
    return planned;
  }
  options.enters_calls = false;
  return plan_splice(cubin, kernel, plan->code, options);
}

}  // namespace

void Splicer::expect(const Cubin& cubin, const std::vector<Kernel>& kernels) {
  if (check_architecture(cubin)) return;
  decoded_[sha256(cubin.bytes())] =
      std::async(std::launch::async, [cubin, kernels, nvdisasm = nvdisasm_] {
        try {
          return decode(cubin, kernels, nvdisasm);
        } catch (const InputError&) {
          if (kernels.size() == 1) throw;
          return CodeByKernel();  // One kernel may be at fault, so each is decoded alone later.
        }
      });
}

std::variant<SplicePlan, Refusal> Splicer::plan(const Cubin& cubin, const Planned& wanted) const {
  const Kernel* kernel = cubin.find_kernel(wanted.kernel);
  if (kernel == nullptr) return Refusal{"the binary has no such kernel"};
  if (auto refusal = check_architecture(cubin)) return *refusal;
  const SpliceOptions& options = wanted.options;
  std::future<std::vector<InlineChain>> lines;
  if (options.reads_source) {
    lines = std::async(std::launch::async,
                       [&] { return read_source_lines(cubin, *kernel, nvdisasm_); });
  }
  const auto whole = decoded_.find(wanted.binary_sha256);
  Code code = whole != decoded_.end() && whole->second.get().contains(kernel->name)
                  ? whole->second.get().at(kernel->name)
                  : decode(cubin, *kernel, nvdisasm_);
  const std::vector<InlineChain> chains = lines.valid() ? lines.get() : std::vector<InlineChain>();
  Annotations annotations =
      annotate(code, chains, find_sources(chains, options.sources), options.sites, options.kind);
  auto planned = plan_with_fallback(
      cubin, *kernel, std::move(code),
      {.kind = options.kind,
       .requested_sites = std::move(annotations.sites),
       .labels = std::move(annotations.labels),
       .warps_to_hold = options.warps_to_hold,
       .plain_loops = options.full ? PlainLoops::at_head : PlainLoops::at_both_ends});
  if (auto* made = std::get_if<SplicePlan>(&planned)) {
    made->source = std::move(annotations.source);
    for (Phase& phase : made->table.phases) {
      const std::size_t first = made->table.site_offsets[phase.from_site] / instruction_bytes;
      phase.facts.source = describe_source(
          made->source, representative_code(made->code, phase, first), instruction_bytes);
    }
  }
  return planned;
}

std::variant<Splicer::Plan, Refusal> Splicer::any_plan(const Bytes& cubin,
                                                       const std::string& kernel,
                                                       const SpliceOptions& options) {
  const std::string hash = sha256(cubin);
  for (const Planned& planned : recent_) {
    if (planned.binary_sha256 == hash && planned.kernel == kernel) return planned.plan;
  }
  const auto probed = splice(cubin, kernel, placeholder_rings(options.kind), options);
  if (const auto* refusal = std::get_if<Refusal>(&probed)) return *refusal;
  return std::get<ProbedKernel>(probed).plan;
}

std::variant<ProbedKernel, Refusal> Splicer::splice_beside(const Bytes& cubin, const Bytes& grown,
                                                           const std::string& kernel,
                                                           const RingLayout& rings,
                                                           const SpliceOptions& options) {
  try {
    const Cubin parsed(cubin);
    Planned wanted{sha256(cubin), kernel, options, nullptr};
    const auto known = std::ranges::find_if(recent_, [&](const Planned& planned) {
      return planned.binary_sha256 == wanted.binary_sha256 && planned.kernel == kernel &&
             planned.options == options;
    });
    if (known != recent_.end()) {
      wanted.plan = known->plan;
    } else {
      auto made = plan(parsed, wanted);
      if (const auto* refusal = std::get_if<Refusal>(&made)) return *refusal;
      wanted.plan = std::make_shared<SplicePlan>(std::get<SplicePlan>(std::move(made)));
      if (recent_.size() == plans_kept) recent_.erase(recent_.begin());
      recent_.push_back(wanted);
    }
    auto applied = apply_to_launch(Cubin(grown), *wanted.plan, rings, options.full);
    if (const auto* refusal = std::get_if<Refusal>(&applied)) return *refusal;
    auto& [spliced, layout] = std::get<Applied>(applied);
    return ProbedKernel{wanted.binary_sha256, wanted.plan, std::move(spliced), layout};
  } catch (const InputError& error) {
    return Refusal{error.what()};
  } catch (const Unavailable& error) {
    return Refusal{error.what()};  // Only this target's decoder is missing.
  }
}

}  // namespace tuner::tracer::nvidia
