// The splicer's rival: it puts probes into PTX, as compile-time tracers do, and runs ptxas again.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tracer/nvidia/splice/splicer.hpp"

namespace tuner::tracer::nvidia {

/// Compiles each kernel once, whatever its rings. Only `pipeline` probes, and no requested sites.
class Recompiler {
 public:
  Recompiler(Path ptxas, Path nvdisasm)
      : ptxas_(std::move(ptxas)), nvdisasm_(std::move(nvdisasm)) {}

  /// `ptx` is what `original_cubin` was compiled from. The result is harvested like a spliced
  /// kernel, but its offsets and listing are those of the recompiled code, and its cubin holds no
  /// other kernel. Of its plan, only what `read_records` reads is filled in.
  std::variant<ProbedKernel, Refusal> probe(const std::string& ptx, const Bytes& original_cubin,
                                            const std::string& kernel, const RingLayout& rings,
                                            const SpliceOptions& options = {});

 private:
  struct Compiled {
    std::string inputs_sha256;
    SpliceOptions options;
    std::variant<ProbedKernel, Refusal> outcome;  ///< With no rings yet.

    bool serves(SpliceOptions wanted) const;
  };

  ProbedKernel compile(const std::string& ptx, const Cubin& original, const std::string& kernel,
                       const SpliceOptions& options) const;

  Path ptxas_;
  Path nvdisasm_;
  std::vector<Compiled> recent_;
};

}  // namespace tuner::tracer::nvidia
