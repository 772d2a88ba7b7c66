#include "cli/binary_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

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

/// Of a file that starts like no binary, only the start is read. The file is opened once, since it
/// may be a pipe.
Bytes read_binary(const Path& path) {
  constexpr std::uint64_t largest_bytes = std::uint64_t{4} << 30;
  std::error_code no_file;
  if (is_directory(path, no_file)) throw InputError("is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(std::generic_category().message(errno));
  const std::uint64_t stated_bytes = is_regular_file(path, no_file) ? file_size(path) : 0;
  Bytes bytes;
  std::array<char, 65536> chunk{};
  while (file.read(chunk.data(), chunk.size()), file.gcount() > 0) {
    bytes.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
    if (!Container::may_start_with(bytes) && !amd::is_bundle(bytes)) break;
    if (std::max<std::uint64_t>(bytes.size(), stated_bytes) > largest_bytes) {
      throw InputError("larger than the limit of 4 GiB");
    }
  }
  return bytes;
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
  try {
    Bytes bytes = read_binary(options.binary);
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
