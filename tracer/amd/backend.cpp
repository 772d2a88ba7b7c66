#include "tracer/amd/backend.hpp"

#include "platform/errors.hpp"
#include "tracer/amd/binary/offload_bundle.hpp"
#include "tracer/amd/splice/splicer.hpp"

namespace tuner::tracer::amd {
namespace {

std::size_t count_instructions(const CodeObject& object, const Kernel& kernel) {
  try {
    return decode_kernel(object, kernel).size();
  } catch (const InputError&) {
    return 0;  // Splicing refuses such a kernel, and gives the reason.
  }
}

class AmdBackend : public Backend {
 public:
  void for_each_binary(Bytes file, const BinaryFilter& filter,
                       const BinaryVisitor& visit) const override {
    for_each_code_object(file, [&](std::string_view bytes) {
      const CodeObject object{Bytes(bytes)};
      if (!filter.wants_target(object.target_id())) return;
      std::vector<KernelInfo> kernels;
      for (const Kernel& kernel : object.kernels()) {
        if (!filter.wants_kernel(kernel.name)) continue;
        kernels.push_back({kernel.name, object.target_id(), 0, count_instructions(object, kernel),
                           kernel.vectors, kernel.descriptor.lanes()});
      }
      if (kernels.empty()) return;
      const Target* target = object.target();
      visit({object.elf().bytes(),
             std::move(kernels),
             {target != nullptr, target != nullptr ? target - targets.data() : 0,
              object.target_id()}});
    });
  }

  Listing disassemble(const Bytes& binary, const std::string& kernel) const override {
    const CodeObject object(binary);
    return listing_of(decode_kernel(object, *object.find_kernel(kernel)));
  }

  std::variant<ProbedBinary, Refusal> splice(const Bytes& /*original*/, const Bytes& so_far,
                                             const std::string& kernel, const RingLayout& rings,
                                             const SpliceOptions& options) override {
    try {
      return amd::splice(CodeObject(so_far), kernel, rings, options);
    } catch (const InputError& error) {
      return Refusal{error.what()};
    }
  }

  std::variant<std::unique_ptr<Rewriter>, Refusal> rewriter(
      const Bytes& /*binary*/, const std::string& /*kernel*/, const SpliceOptions& /*options*/,
      const RewriteTarget& /*target*/) override {
    return Refusal{"AMD's targets have no counting probes"};
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<AmdBackend>(); }

}  // namespace tuner::tracer::amd
