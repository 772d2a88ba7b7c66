#pragma once

#include <future>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "tracer/model/splice_options.hpp"
#include "tracer/nvidia/decode/decoder.hpp"
#include "tracer/nvidia/splice/probed_kernel.hpp"

namespace tuner::tracer::nvidia {

/// Plans, applies and verifies probes for the kernels of many binaries. It plans each kernel once.
class Splicer {
 public:
  explicit Splicer(Path nvdisasm) : nvdisasm_(std::move(nvdisasm)) {}

  /// Starts decoding these kernels together, in the background. Other kernels are decoded singly.
  void expect(const Cubin& cubin, const std::vector<Kernel>& kernels);

  /// A damaged binary yields a refusal, not an exception.
  std::variant<ProbedKernel, Refusal> splice(const Bytes& cubin, const std::string& kernel,
                                             const RingLayout& rings,
                                             const SpliceOptions& options = {}) {
    return splice_beside(cubin, cubin, kernel, rings, options);
  }

  /// `grown` is `cubin` with probes in other kernels.
  std::variant<ProbedKernel, Refusal> splice_beside(const Bytes& cubin, const Bytes& grown,
                                                    const std::string& kernel,
                                                    const RingLayout& rings,
                                                    const SpliceOptions& options);

  using Plan = std::shared_ptr<const SplicePlan>;

  /// Returns a plan of this kernel for its code and source map, so that it is not decoded again.
  std::variant<Plan, Refusal> any_plan(const Bytes& cubin, const std::string& kernel,
                                       const SpliceOptions& options);

 private:
  struct Planned {
    std::string binary_sha256;
    std::string kernel;
    SpliceOptions options;
    std::shared_ptr<const SplicePlan> plan;
  };

  std::variant<SplicePlan, Refusal> plan(const Cubin& cubin, const Planned& wanted) const;

  Path nvdisasm_;
  std::map<std::string, std::shared_future<CodeByKernel>> decoded_;  ///< Keyed by the cubin's hash.
  std::vector<Planned> recent_;
};

}  // namespace tuner::tracer::nvidia
