#include "tracer/splice/splicer.hpp"

#include "platform/errors.hpp"

namespace tuner::tracer {

void Splicer::expect(const Bytes& cubin) {
  if (decoded_.contains(cubin)) return;
  decoded_[cubin] = std::async(
      std::launch::async, [cubin, nvdisasm = nvdisasm_] { return decode(Cubin(cubin), nvdisasm); });
}

std::variant<ProbedKernel, Refusal> Splicer::splice(const Bytes& cubin, const std::string& kernel,
                                                    const RingLayout& rings) {
  try {
    const Cubin parsed(cubin);
    const Kernel* found = parsed.find_kernel(kernel);
    if (found == nullptr) return Refusal{"the binary has no such kernel"};
    if (find_architecture(parsed.sm_version()) == nullptr) return unsupported_architecture(parsed);
    expect(cubin);
    auto plan = plan_splice(parsed, *found, decoded_.at(cubin).get().at(kernel));
    if (const auto* refusal = std::get_if<Refusal>(&plan)) return *refusal;
    auto spliced = apply_splice(parsed, std::get<SplicePlan>(plan), rings);
    if (const auto* refusal = std::get_if<Refusal>(&spliced)) return *refusal;
    return ProbedKernel{std::get<SplicePlan>(std::move(plan)),
                        std::get<Spliced>(std::move(spliced))};
  } catch (const InputError& error) {
    return Refusal{error.what()};
  }
}

}  // namespace tuner::tracer
