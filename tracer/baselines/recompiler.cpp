#include "tracer/baselines/recompiler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "tracer/baselines/name_changes.hpp"
#include "tracer/baselines/preservation.hpp"
#include "tracer/baselines/probe_table.hpp"
#include "tracer/baselines/probe_text.hpp"
#include "tracer/baselines/ptxas.hpp"
#include "tracer/baselines/ring_constants.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr std::size_t kernels_kept = 16;
constexpr std::size_t largest_ptx_bytes = std::size_t{32} << 20;

const Kernel& kernel_of(const Cubin& cubin, const std::string& name) {
  const Kernel* kernel = cubin.find_kernel(name);
  if (kernel == nullptr) throw InputError("the binary has no such kernel");
  return *kernel;
}

std::uint32_t register_limit(std::uint32_t original_count, std::uint32_t warps_to_hold) {
  return std::max(registers_to_hold(warps_to_hold), allocated_registers(original_count));
}

/// ptxas is given a limit only if it needs one, since any limit changes its choices.
Cubin assemble_within(std::uint32_t limit, const std::string& module, const std::string& kernel,
                      const Path& ptxas) {
  Cubin cubin = ptx::assemble(module, kernel, ptxas);
  if (kernel_of(cubin, kernel).register_count <= limit) return cubin;
  cubin = ptx::assemble(module, kernel, ptxas, limit);
  if (kernel_of(cubin, kernel).register_count <= limit) return cubin;
  throw InputError(fmt::format("with probes it needs more than {} registers", limit));
}

/// If probes change the allocation, `setmaxnreg` could wait forever for registers the block lacks.
void require_same_pool(const Kernel& before, const Kernel& after, const Code& code) {
  if (allocated_registers(before.register_count) == allocated_registers(after.register_count) ||
      std::ranges::count(code, Operation::set_register_ceiling, &Instruction::operation) == 0) {
    return;
  }
  throw InputError(fmt::format("it uses setmaxnreg, and probes take its registers from {} to {}",
                               before.register_count, after.register_count));
}

ptx::Recompiled read_back(const Cubin& cubin, const Kernel& kernel, const SpliceOptions& options,
                          const Path& nvdisasm) {
  auto ptx_lines =
      std::async(std::launch::async, [&] { return read_ptx_lines(cubin, kernel, nvdisasm); });
  auto source_lines = std::async(std::launch::async, [&] {
    return options.reads_source ? read_source_lines(cubin, kernel, nvdisasm)
                                : std::vector<InlineChain>();
  });
  Code code = decode(cubin, kernel, nvdisasm);
  const std::vector<InlineChain> chains = source_lines.get();
  Annotations annotations = annotate(code, chains, find_sources(chains, options.sources), options);
  return {std::move(code), ptx_lines.get(), std::move(annotations)};
}

}  // namespace

bool Recompiler::Compiled::serves(SpliceOptions wanted) const {
  if (const auto* probed = std::get_if<ProbedKernel>(&outcome)) {
    const std::uint32_t count = probed->plan->kernel.register_count;
    if (count <= register_limit(count - probed->plan->registers_added, wanted.warps_to_hold)) {
      wanted.warps_to_hold = options.warps_to_hold;
    }
  }
  return wanted == options;
}

ProbedKernel Recompiler::compile(const std::string& ptx, const Cubin& original,
                                 const std::string& kernel, const SpliceOptions& options) const {
  if (auto refusal = check_architecture(original)) throw InputError(refusal->reason);
  const Kernel& before = kernel_of(original, kernel);
  const ptx::KernelText text = ptx::read_kernel(ptx, kernel);
  const ptx::SiteGraph graph = ptx::find_site_graph(
      text.body, options.reads_source ? ptx::find_name_changes(text, options.sources)
                                      : std::vector<std::size_t>());
  const ptx::StampLayout layout = ptx::lay_out_stamps(graph.sites);
  const ptx::ProbedModule module = ptx::write_probed_module(text, graph, layout);
  auto original_code =
      std::async(std::launch::async, [&] { return decode(original, before, nvdisasm_); });
  const Cubin cubin = assemble_within(register_limit(before.register_count, options.warps_to_hold),
                                      module.text, kernel, ptxas_);
  if (cubin.sm_version() != original.sm_version()) {
    throw InputError("its PTX is for another target than its binary");
  }

  const Kernel& after = kernel_of(cubin, kernel);
  ptx::Recompiled recompiled = read_back(cubin, after, options, nvdisasm_);
  require_same_pool(before, after, recompiled.code);
  auto plan = std::make_shared<SplicePlan>();
  plan->kernel = after;
  plan->registers_added =
      std::max(after.register_count, before.register_count) - before.register_count;
  plan->code = recompiled.code;
  plan->source = recompiled.annotations.source;
  plan->table = ptx::describe_probes(std::move(recompiled), module, graph, layout);
  return {sha256(original.bytes()),
          plan,
          {cubin.bytes(), {}, ptx::preserved_percent(original_code.get(), plan->code)}};
}

std::variant<ProbedKernel, Refusal> Recompiler::probe(const std::string& ptx,
                                                      const Bytes& original_cubin,
                                                      const std::string& kernel,
                                                      const RingLayout& rings,
                                                      const SpliceOptions& options) {
  if (options.kind != ProbeKind::pipeline) {
    return Refusal{fmt::format("there are no {} probes for PTX", name_of(options.kind))};
  }
  if (!options.sites.empty() || !options.values.empty()) {
    return Refusal{"PTX takes no requested sites"};
  }
  if (ptx.size() > largest_ptx_bytes) {
    return Refusal{fmt::format("its PTX is over {} MiB", largest_ptx_bytes >> 20)};
  }
  const std::string inputs = hash_of_parts({ptx, original_cubin, kernel});
  auto known = std::ranges::find_if(recent_, [&](const Compiled& compiled) {
    return compiled.inputs_sha256 == inputs && compiled.serves(options);
  });
  if (known == recent_.end()) {
    Compiled compiled{inputs, options, Refusal()};
    try {
      compiled.outcome = compile(ptx, Cubin(original_cubin), kernel, options);
    } catch (const InputError& error) {
      compiled.outcome = Refusal{error.what()};
    } catch (const Unavailable& error) {
      return Refusal{error.what()};
    }
    if (recent_.size() == kernels_kept) recent_.erase(recent_.begin());
    known = recent_.insert(recent_.end(), std::move(compiled));
  }
  auto outcome = known->outcome;
  if (auto* probed = std::get_if<ProbedKernel>(&outcome)) {
    probed->spliced.cubin = ptx::with_rings(Cubin(probed->spliced.cubin), rings);
    probed->rings = rings;
  }
  return outcome;
}

}  // namespace tuner::tracer::nvidia
