#include "tracer/nvidia/backend.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/errors.hpp"
#include "tracer/nvidia/binary/container.hpp"
#include "tracer/nvidia/experiments/rewriter.hpp"
#include "tracer/nvidia/splice/splicer.hpp"

namespace tuner::tracer::nvidia {
namespace {

class NvidiaBackend : public Backend {
 public:
  explicit NvidiaBackend(Path nvdisasm) : nvdisasm_(std::move(nvdisasm)), splicer_(nvdisasm_) {}

  void for_each_binary(Bytes file, const BinaryFilter& filter,
                       const BinaryVisitor& visit) const override {
    const Container container(std::move(file));
    if (container.entries().empty() && container.holds_ptx()) {
      throw InputError(
          "it holds only PTX, which the driver compiles at run time; `tuner trace` handles that");
    }
    for (const Container::Entry& entry : container.entries()) {
      if (!filter.wants_target(fmt::format("sm_{}", entry.sm_version))) continue;
      const Cubin cubin = container.unpack(entry);
      std::vector<KernelInfo> kernels;
      for (const Kernel& kernel : cubin.kernels()) {
        if (!filter.wants_kernel(kernel.name)) continue;
        kernels.push_back({kernel.name, fmt::format("sm_{}", cubin.sm_version()),
                           cubin.sm_version(), cubin.code(kernel).size() / instruction_bytes,
                           kernel.register_count});
      }
      if (kernels.empty()) continue;
      visit({cubin.bytes(),
             std::move(kernels),
             {!check_architecture(cubin), cubin.sm_version(), ""}});
    }
  }

  Listing disassemble(const Bytes& binary, const std::string& kernel) const override {
    const Cubin cubin(binary);
    return listing_of(decode(cubin, *cubin.find_kernel(kernel), nvdisasm_));
  }

  void prefetch(const Bytes& binary, const std::vector<std::string>& names) override {
    const Cubin cubin(binary);
    std::vector<Kernel> kernels = cubin.kernels();
    std::erase_if(kernels, [&](const Kernel& kernel) {
      return !names.empty() && std::ranges::count(names, kernel.name) == 0;
    });
    splicer_.expect(cubin, kernels);
  }

  std::variant<ProbedBinary, Refusal> splice(const Bytes& original, const Bytes& so_far,
                                             const std::string& kernel, const RingLayout& rings,
                                             const SpliceOptions& options) override {
    return to_probed_binary(splicer_.splice_beside(original, so_far, kernel, rings, options));
  }

  std::variant<std::unique_ptr<Rewriter>, Refusal> rewriter(const Bytes& binary,
                                                            const std::string& kernel,
                                                            const SpliceOptions& options,
                                                            const RewriteTarget& target) override {
    const auto decoded = splicer_.any_plan(binary, kernel, options);
    if (const auto* refusal = std::get_if<Refusal>(&decoded)) return *refusal;
    return make_rewriter(Cubin(binary), *std::get<Splicer::Plan>(decoded), target);
  }

 private:
  Path nvdisasm_;
  Splicer splicer_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Path nvdisasm) {
  return std::make_unique<NvidiaBackend>(std::move(nvdisasm));
}

}  // namespace tuner::tracer::nvidia
