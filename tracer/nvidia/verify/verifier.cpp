#include "tracer/nvidia/verify/verifier.hpp"

#include <algorithm>

#include "tracer/nvidia/analysis/called_functions.hpp"
#include "tracer/nvidia/verify/timing.hpp"
#include "tracer/nvidia/verify/values.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// The probe instructions that lie beyond the kernel's own body. A NOP changes no value.
std::vector<std::size_t> probes_in_functions(const ProbedCode& probed) {
  std::vector<std::size_t> found;
  bool in_function = false;
  for (std::size_t at = 0; at < probed.code.size(); ++at) {
    in_function = in_function || probed.code[at].starts_function;
    if (in_function && probed.is_probe[at] && probed.code[at].mnemonic != "NOP") {
      found.push_back(at);
    }
  }
  return found;
}

}  // namespace

std::optional<Fault> verify(const Cubin& before, const Cubin& after, const std::string& kernel,
                            const Code& original, std::span<const std::uint32_t> inserted,
                            const Architecture& architecture) {
  const auto compared = compare_with_original(before, after, kernel, original, inserted);
  if (const auto* fault = std::get_if<Fault>(&compared)) return *fault;
  const auto& probed = std::get<ProbedCode>(compared);
  const std::vector<std::size_t> in_functions = probes_in_functions(probed);
  std::vector<std::size_t> wanted(in_functions.size());
  std::ranges::transform(in_functions, wanted.begin(),
                         [&](std::size_t at) { return probed.original[at]; });
  const std::vector<std::size_t> calls = calls_to_enter(original, wanted);
  std::vector<std::size_t> moved_calls;
  for (std::size_t at = 0; at < probed.code.size(); ++at) {
    if (!probed.is_probe[at] && std::ranges::binary_search(calls, probed.original[at])) {
      moved_calls.push_back(at);
    }
  }
  const Subject subject{.probed = probed,
                        .flow = flow_entering(probed.code, moved_calls),
                        .original = original,
                        .use = analyse_registers(original, flow_entering(original, calls),
                                                 after.find_kernel(kernel)->register_count,
                                                 Architecture::reserved_registers),
                        .architecture = architecture};
  for (const std::size_t at : in_functions) {
    if (!subject.flow.reachable(at)) return Fault{at, "not all callers of its function are known"};
  }
  if (auto fault = check_values(subject)) return fault;
  return check_timing(subject);
}

}  // namespace tuner::tracer::nvidia
