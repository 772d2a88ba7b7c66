// A baseline for the splicer. Like compile-time tracers, it puts probes into PTX and reruns ptxas.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tracer/nvidia/splice/splicer.hpp"

namespace tuner::tracer::nvidia {

/// Compiles a kernel once for all ring layouts. It supports only `pipeline` probes, with no
/// requested sites.
class Recompiler {
 public:
  Recompiler(Path ptxas, Path nvdisasm)
      : ptxas_(std::move(ptxas)), nvdisasm_(std::move(nvdisasm)) {}

  /// `ptx` is the source of `original_cubin`. The result's records are read like a spliced
  /// kernel's, but its offsets and listing refer to the recompiled code, and its cubin holds no
  /// other kernel. Its plan has only the fields that `read_records` needs.
  std::variant<ProbedKernel, Refusal> probe(const std::string& ptx, const Bytes& original_cubin,
                                            const std::string& kernel, const RingLayout& rings,
                                            const SpliceOptions& options = {});

 private:
  struct Compiled {
    std::string inputs_sha256;
    SpliceOptions options;
    std::variant<ProbedKernel, Refusal> outcome;  ///< Its ring constants are not yet set.

    bool serves(SpliceOptions wanted) const;
  };

  ProbedKernel compile(const std::string& ptx, const Cubin& original, const std::string& kernel,
                       const SpliceOptions& options) const;

  Path ptxas_;
  Path nvdisasm_;
  std::vector<Compiled> recent_;
};

}  // namespace tuner::tracer::nvidia
