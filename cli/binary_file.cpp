#include "cli/binary_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/machine/toolkit.hpp"
#include "harness/programs/selection.hpp"
#include "platform/errors.hpp"
#include "tracer/amd/body.hpp"
#include "tracer/amd/splicer.hpp"
#include "tracer/binary/container.hpp"
#include "tracer/binary/offload_bundle.hpp"
#include "tracer/splice/splicer.hpp"

namespace tuner::cli {
namespace {

using namespace tracer;
using Visitor = std::function<void(std::unique_ptr<DeviceBinary>)>;

std::string sm_name(std::uint32_t version) { return fmt::format("sm_{}", version); }

class NvidiaBinary : public DeviceBinary {
 public:
  NvidiaBinary(Cubin cubin, std::vector<Kernel> wanted)
      : cubin_(std::move(cubin)), wanted_(std::move(wanted)) {}

  const Bytes& bytes() const override { return cubin_.bytes(); }

  std::vector<FoundKernel> kernels() const override {
    std::vector<FoundKernel> found;
    found.reserve(wanted_.size());
    for (const Kernel& kernel : wanted_) {
      found.push_back({kernel.name, sm_name(cubin_.sm_version()), cubin_.sm_version(),
                       cubin_.code(kernel).size() / instruction_bytes, kernel.register_count});
    }
    return found;
  }

  std::tuple<bool, std::size_t, std::string> rank() const override {
    return {!check_architecture(cubin_), cubin_.sm_version(), ""};
  }

  std::variant<ProbedBinary, Refusal> splice(const Bytes& grown, const std::string& kernel,
                                             const SpliceOptions& options) override {
    if (!splicer_) splicer_.emplace(harness::require_cuda_tool("nvdisasm")).expect(cubin_, wanted_);
    return without_plan(
        splicer_->splice_beside(bytes(), grown, kernel, rings_for_show(options.kind), options));
  }

 private:
  Cubin cubin_;
  std::vector<Kernel> wanted_;
  std::optional<Splicer> splicer_;
};

class AmdBinary : public DeviceBinary {
 public:
  AmdBinary(amd::CodeObject object, std::vector<amd::Kernel> wanted)
      : object_(std::move(object)), wanted_(std::move(wanted)) {}

  const Bytes& bytes() const override { return object_.elf().bytes(); }

  std::vector<FoundKernel> kernels() const override {
    std::vector<FoundKernel> found;
    found.reserve(wanted_.size());
    for (const amd::Kernel& kernel : wanted_) {
      found.push_back(
          {kernel.name, object_.target_id(), 0, count_instructions(kernel), kernel.vectors});
    }
    return found;
  }

  std::tuple<bool, std::size_t, std::string> rank() const override {
    const amd::Target* target = object_.target();
    return {target != nullptr, target != nullptr ? target - amd::targets.data() : 0,
            object_.target_id()};
  }

  std::variant<ProbedBinary, Refusal> splice(const Bytes& grown, const std::string& kernel,
                                             const SpliceOptions& options) override {
    const std::uint32_t lanes = object_.find_kernel(kernel)->descriptor.lanes();
    return amd::splice(amd::CodeObject(grown), kernel, rings_for_show(options.kind, lanes),
                       options);
  }

 private:
  std::size_t count_instructions(const amd::Kernel& kernel) const {
    try {
      return decode_kernel(object_, kernel).size();
    } catch (const InputError&) {
      return 0;  // Its refusal will say why.
    }
  }

  amd::CodeObject object_;
  std::vector<amd::Kernel> wanted_;
};

template <class Kind>
void offer(auto binary, const harness::KernelPattern& wanted, const Visitor& visit) {
  auto kernels = binary.kernels();
  std::erase_if(kernels, [&](const auto& kernel) { return !wanted.matches(kernel.name); });
  if (!kernels.empty()) visit(std::make_unique<Kind>(std::move(binary), std::move(kernels)));
}

/// A target's features need not be named.
bool is_wanted(const BinaryOptions& options, const std::string& target) {
  const auto chosen = options.sm_version ? sm_name(*options.sm_version) : options.target;
  return !chosen || target == *chosen || target.starts_with(*chosen + ':');
}

}  // namespace

SpliceOptions splice_options(const ProbeOptions& options) {
  SpliceOptions chosen{.kind = from_name<ProbeKind>(options.kind).value_or(ProbeKind::pipeline),
                       .reads_source = true};
  for (const std::string& site : options.sites) chosen.sites.push_back(parse_site(site));
  if (chosen.kind == ProbeKind::schedule && !chosen.sites.empty()) {
    throw InputError(
        "schedule probes have only the entry and the exits; --site needs another kind");
  }
  return chosen;
}

void for_each_binary(const BinaryOptions& options, const Visitor& visit) {
  const harness::KernelPattern wanted(options.probes.kernel);
  Bytes bytes = read_file(options.binary, std::size_t{4} << 30);
  try {
    if (amd::holds_code_objects(bytes)) {
      amd::for_each_code_object(bytes, [&](std::string_view found) {
        amd::CodeObject object{Bytes(found)};
        if (is_wanted(options, object.target_id())) {
          offer<AmdBinary>(std::move(object), wanted, visit);
        }
      });
      return;
    }
    const Container container(std::move(bytes));
    if (container.entries().empty() && container.holds_ptx()) {
      throw InputError(
          "it holds only PTX, which the driver compiles at run time; `tuner trace` handles that");
    }
    for (const Container::Entry& entry : container.entries()) {
      if (is_wanted(options, sm_name(entry.sm_version))) {
        offer<NvidiaBinary>(container.unpack(entry), wanted, visit);
      }
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", options.binary, error.what()));
  }
}

}  // namespace tuner::cli
