#include "tracer/splice/splicer.hpp"

#include "platform/errors.hpp"

namespace tuner::tracer {

void Splicer::expect(const Bytes& cubin) {
  if (decoded_.contains(cubin)) return;
  decoded_[cubin] = std::async(
      std::launch::async, [cubin, nvdisasm = nvdisasm_] { return decode(Cubin(cubin), nvdisasm); });
}

std::variant<SplicePlan, Refusal> Splicer::plan(const Bytes& cubin, const std::string& kernel) {
  try {
    const Cubin parsed(cubin);
    const Kernel* found = parsed.find_kernel(kernel);
    if (found == nullptr) return Refusal{"the binary has no such kernel"};
    expect(cubin);
    return plan_splice(parsed, *found, decoded_.at(cubin).get().at(kernel));
  } catch (const InputError& error) {
    return Refusal{error.what()};
  }
}

}  // namespace tuner::tracer
