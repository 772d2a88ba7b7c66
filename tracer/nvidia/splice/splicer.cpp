#include "tracer/nvidia/splice/splicer.hpp"

#include <algorithm>

#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "platform/timed_step.hpp"
#include "tracer/nvidia/analysis/annotations.hpp"
#include "tracer/nvidia/analysis/phase_facts.hpp"
#include "tracer/nvidia/splice/apply.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr std::size_t plans_kept = 256;
constexpr std::size_t parsed_bytes_kept = std::size_t{256} << 20;

std::uint32_t warps_to_keep(const Cubin& cubin, const Kernel& kernel,
                            const SpliceOptions& options) {
  if (options.full) return 1;
  return options.resident_warps.value_or(
      resident_warps(*find_architecture(cubin.sm_version()), kernel.register_count));
}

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
  const std::string hash = sha256(cubin.bytes());
  const std::scoped_lock lock(mutex_);
  decoded_[hash] = std::async(std::launch::async, [cubin, kernels, nvdisasm = nvdisasm_] {
    try {
      return decode(cubin, kernels, nvdisasm);
    } catch (const InputError&) {
      if (kernels.size() == 1) throw;
      return CodeByKernel();  // One kernel may be at fault, so each is decoded alone later.
    }
  });
}

std::shared_ptr<const Splicer::Parsed> Splicer::parse(const Bytes& cubin) {
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& known : binaries_) {
      if (known->cubin.bytes() == cubin) return known;
    }
  }
  auto parsed = std::make_shared<const Parsed>(Parsed{Cubin(cubin), sha256(cubin)});
  const std::scoped_lock lock(mutex_);
  binaries_.push_front(parsed);
  std::size_t kept = 1;
  for (std::size_t bytes = cubin.size(); kept < std::min(binaries_.size(), plans_kept); ++kept) {
    bytes += binaries_[kept]->cubin.bytes().size();
    if (bytes > parsed_bytes_kept) break;
  }
  binaries_.resize(kept);
  return parsed;
}

Code Splicer::code_of(const Parsed& binary, const Kernel& kernel) {
  const TimedStep step("background: splice: decode");
  std::shared_future<CodeByKernel> whole;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = decoded_.find(binary.sha256); found != decoded_.end()) {
      whole = found->second;
    }
  }
  if (whole.valid() && whole.get().contains(kernel.name)) return whole.get().at(kernel.name);
  return decode(binary.cubin, kernel, nvdisasm_);
}

std::variant<Splicer::Plan, Refusal> Splicer::plan(const Parsed& binary, const std::string& name,
                                                   const SpliceOptions& options) {
  const Cubin& cubin = binary.cubin;
  const Kernel* kernel = cubin.find_kernel(name);
  if (kernel == nullptr) return Refusal{"the binary has no such kernel"};
  if (auto refusal = check_architecture(cubin)) return *refusal;
  std::future<std::vector<InlineChain>> lines;
  if (options.reads_source) {
    lines = std::async(std::launch::async,
                       [&] { return read_source_lines(cubin, *kernel, nvdisasm_); });
  }
  Code code = code_of(binary, *kernel);
  const std::vector<InlineChain> chains = lines.valid() ? lines.get() : std::vector<InlineChain>();
  const TimedStep step("background: splice: plan");
  Annotations annotations = annotate(code, chains, find_sources(chains, options.sources), options);
  auto planned = plan_with_fallback(
      cubin, *kernel, std::move(code),
      {.kind = options.kind,
       .requested_sites = std::move(annotations.sites),
       .labels = std::move(annotations.labels),
       .warps_to_hold = options.warps_to_hold,
       .plain_loops = options.full ? PlainLoops::at_head : PlainLoops::at_both_ends,
       .warps_to_keep = warps_to_keep(cubin, *kernel, options),
       .values = std::move(annotations.values)});
  if (const auto* refusal = std::get_if<Refusal>(&planned)) return *refusal;
  auto made = std::make_shared<SplicePlan>(std::get<SplicePlan>(std::move(planned)));
  made->source = std::move(annotations.source);
  for (Phase& phase : made->table.phases) {
    const std::size_t first = made->table.site_offsets[phase.from_site] / instruction_bytes;
    phase.facts.source = describe_source(
        made->source, representative_code(made->code, phase, first), instruction_bytes);
  }
  return made;
}

std::variant<Splicer::Plan, Refusal> Splicer::find_or_plan(const Parsed& binary,
                                                           const std::string& kernel,
                                                           const SpliceOptions& options) {
  std::packaged_task planning([&] { return plan(binary, kernel, options); });
  std::unique_lock lock(mutex_);
  const auto known = std::ranges::find_if(recent_, [&](const Planned& planned) {
    return planned.binary_sha256 == binary.sha256 && planned.kernel == kernel &&
           planned.options == options;
  });
  const bool is_new = known == recent_.end();
  const auto result = is_new ? planning.get_future().share() : known->plan;
  if (is_new) recent_.push_back({binary.sha256, kernel, options, result});
  if (recent_.size() > plans_kept) recent_.pop_front();
  lock.unlock();
  if (is_new) planning();
  return result.get();
}

std::variant<Splicer::Plan, Refusal> Splicer::any_plan(const Bytes& cubin,
                                                       const std::string& kernel,
                                                       const SpliceOptions& options) {
  try {
    const auto binary = parse(cubin);
    std::vector<Planned> candidates;
    {
      const std::scoped_lock lock(mutex_);
      std::ranges::copy_if(recent_, std::back_inserter(candidates), [&](const Planned& planned) {
        return planned.binary_sha256 == binary->sha256 && planned.kernel == kernel;
      });
    }
    for (const Planned& planned : candidates) {
      if (std::holds_alternative<Plan>(planned.plan.get())) return planned.plan.get();
    }
    return find_or_plan(*binary, kernel, options);
  } catch (const InputError& error) {
    return Refusal{error.what()};
  } catch (const Unavailable& error) {
    return Refusal{error.what()};
  }
}

std::variant<ProbedKernel, Refusal> Splicer::splice_beside(const Bytes& cubin, const Bytes& grown,
                                                           const std::string& kernel,
                                                           const RingLayout& rings,
                                                           const SpliceOptions& options) {
  try {
    const auto binary = parse(cubin);
    const auto planned = find_or_plan(*binary, kernel, options);
    if (const auto* refusal = std::get_if<Refusal>(&planned)) return *refusal;
    const Plan& made = std::get<Plan>(planned);
    const TimedStep step("background: splice: apply and verify");
    auto applied = &grown == &cubin ? apply_to_launch(binary->cubin, *made, rings, options.full)
                                    : apply_to_launch(Cubin(grown), *made, rings, options.full);
    if (const auto* refusal = std::get_if<Refusal>(&applied)) return *refusal;
    auto& [spliced, layout] = std::get<Applied>(applied);
    return ProbedKernel{binary->sha256, made, std::move(spliced), layout};
  } catch (const InputError& error) {
    return Refusal{error.what()};
  } catch (const Unavailable& error) {
    return Refusal{error.what()};  // Only this target's decoder is missing.
  }
}

}  // namespace tuner::tracer::nvidia
