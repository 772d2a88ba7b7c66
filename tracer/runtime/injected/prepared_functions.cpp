#include "tracer/runtime/injected/prepared_functions.hpp"

namespace tuner::tracer {
namespace {

constexpr std::uint64_t most_prepared_for_kernel = 8;
/// A chain is assumed to hold at most this many launches of one kernel.
constexpr std::uint64_t most_skips_in_chain = 256;
/// Each time that a launch is expected, a chain is delayed, and the launch may never come.
constexpr std::uint32_t most_expectations = 2 * most_skips_in_chain;

}  // namespace

void PreparedFunctions::note(CUfunction kernel, const protocol::Decision& decision) {
  if (decision.trace || decision.ask_again || kernels_.contains(kernel)) {
    kernels_[kernel].decision = decision;
  }
}

std::optional<PreparedFunctions::Prepared> PreparedFunctions::take(
    const ObservedLaunch& launch, CUstream stream, bool is_wanted,
    const std::set<CUfunction>& fresh) {
  const auto found = kernels_.find(launch.kernel.function);
  if (found == kernels_.end()) return std::nullopt;
  Kernel& kernel = found->second;
  if (kernel.functions.empty() || !kernel.fits(launch) ||
      (!is_wanted && kernel.to_replace.empty())) {
    return std::nullopt;
  }
  const Prepared& first = kernel.functions.front();
  if ((!fresh.contains(launch.kernel.function) && !first.probed_function.constants().empty()) ||
      (first.stream != stream && first.pending->end.status() != CUDA_SUCCESS)) {
    return std::nullopt;
  }
  Prepared taken = first;
  kernel.functions.pop_front();
  kernel.times_expected = 0;
  if (!is_wanted) {
    taken.replaces = kernel.to_replace.front();
    kernel.to_replace.pop_front();
  }
  return taken;
}

void PreparedFunctions::replace_later(const ObservedLaunch& launch, std::uint32_t traced_launch) {
  Kernel& kernel = kernels_[launch.kernel.function];
  if (!kernel.fits(launch)) {
    kernel.functions.clear();
    kernel.to_replace.clear();
  }
  kernel.shape = launch.shape;
  kernel.shared_bytes = launch.shared_bytes;
  kernel.to_replace.push_back(traced_launch);
}

bool PreparedFunctions::prepare(const ObservedLaunch& launch, CUstream stream) {
  const auto found = kernels_.find(launch.kernel.function);
  if (found == kernels_.end()) return false;
  Kernel& kernel = found->second;
  if (!kernel.functions.empty() || kernel.is_refused ||
      (!kernel.to_replace.empty() && !kernel.fits(launch))) {
    return false;
  }
  const std::uint64_t wanted = std::min(
      std::min(kernel.decision.traces_left, most_prepared_for_kernel) + kernel.to_replace.size(),
      most_prepared_for_kernel);
  kernel.shape = launch.shape;
  kernel.shared_bytes = launch.shared_bytes;
  while (kernel.functions.size() < wanted && !kernel.is_refused) {
    // Each prepared function holds its own buffer, so each further one gets a smaller buffer.
    std::uint64_t waiting = 0;
    for (const auto& [function, each] : kernels_) waiting += each.functions.size();
    kernel.is_refused = true;  // Stays set if allocating the buffer throws.
    const std::shared_ptr<PendingLaunch> pending = pending_launches_.prepare(waiting + 1);
    const auto probed_function =
        selector_.request(launch, {}, {.pending = *pending, .stream = stream, .is_ahead = true});
    if (!probed_function) break;
    pending->end.record(stream);
    kernel.functions.push_back({*probed_function, pending, stream});
    kernel.is_refused = false;
  }
  return wanted > 0;
}

std::optional<std::uint32_t> PreparedFunctions::next_launch(CUfunction kernel) const {
  const auto found = kernels_.find(kernel);
  if (found == kernels_.end() || found->second.functions.empty()) return std::nullopt;
  return found->second.functions.front().pending->launches.back().launch;
}

std::set<CUfunction> PreparedFunctions::expect(const std::set<CUfunction>& kernels,
                                               CUstream stream) {
  std::set<CUfunction> expected;
  for (auto& [function, kernel] : kernels_) {
    const bool is_due =
        !kernel.to_replace.empty() ||
        (kernel.decision.ask_again && kernel.decision.skips_left < most_skips_in_chain);
    if (!is_due || kernel.functions.empty() || !kernels.contains(function)) continue;
    if (kernel.times_expected == most_expectations) {
      kernel.functions.clear();
      kernel.to_replace.clear();
      kernel.times_expected = 0;
      continue;
    }
    ++kernel.times_expected;
    for (const Prepared& each : kernel.functions) each.probed_function.copy_constants(stream);
    expected.insert(function);
  }
  return expected;
}

}  // namespace tuner::tracer
