#include "tracer/nvidia/verify/verifier.hpp"

#include "tracer/nvidia/verify/timing.hpp"
#include "tracer/nvidia/verify/values.hpp"

namespace tuner::tracer::nvidia {

std::optional<Fault> verify(const Cubin& before, const Cubin& after, const std::string& kernel,
                            const Code& original, std::span<const std::uint32_t> inserted,
                            const Architecture& architecture) {
  const auto compared = compare_with_original(before, after, kernel, original, inserted);
  if (const auto* fault = std::get_if<Fault>(&compared)) return *fault;
  const auto& probed = std::get<ProbedCode>(compared);
  const Subject subject{.probed = probed,
                        .flow = flow_of(probed.code),
                        .original = original,
                        .use = analyse_registers(original, flow_of(original),
                                                 after.find_kernel(kernel)->register_count,
                                                 Architecture::reserved_registers),
                        .architecture = architecture};
  if (auto fault = check_values(subject)) return fault;
  return check_timing(subject);
}

}  // namespace tuner::tracer::nvidia
