#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "tracer/model/splice_options.hpp"
#include "tracer/nvidia/decode/decoder.hpp"
#include "tracer/nvidia/splice/probed_kernel.hpp"

namespace tuner::tracer::nvidia {

/// Plans, applies and verifies probes for the kernels of many binaries. It plans each kernel once.
/// Any number of threads may use it at once.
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
  struct Parsed {
    Cubin cubin;
    std::string sha256;
  };

  struct Planned {
    std::string binary_sha256;
    std::string kernel;
    SpliceOptions options;
    std::shared_future<std::variant<Plan, Refusal>> plan;
  };

  /// A library's binary has hundreds of kernels, so it is parsed and hashed only once.
  std::shared_ptr<const Parsed> parse(const Bytes& cubin);
  std::variant<Plan, Refusal> find_or_plan(const Parsed& binary, const std::string& kernel,
                                           const SpliceOptions& options);
  Code code_of(const Parsed& binary, const Kernel& kernel);
  std::variant<Plan, Refusal> plan(const Parsed& binary, const std::string& name,
                                   const SpliceOptions& options);

  Path nvdisasm_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<const Parsed>> binaries_;
  std::map<std::string, std::shared_future<CodeByKernel>> decoded_;  ///< Keyed by the cubin's hash.
  std::deque<Planned> recent_;
};

}  // namespace tuner::tracer::nvidia
