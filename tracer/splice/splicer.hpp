#pragma once

#include <future>
#include <map>
#include <string>
#include <variant>

#include "tracer/isa/nvidia/decoder.hpp"
#include "tracer/splice/apply.hpp"

namespace tuner::tracer {

struct ProbedKernel {
  SplicePlan plan;
  Spliced spliced;
};

/// For a binary that is spliced only to see that it can be, and never run.
constexpr RingLayout unused_rings{.warps_per_block = 1, .warps = 1, .ring_bytes = 4096};

/// Plans, applies and verifies probes for the kernels of many binaries, and decodes each once.
class Splicer {
 public:
  explicit Splicer(Path nvdisasm) : nvdisasm_(std::move(nvdisasm)) {}

  /// Starts decoding in the background, for a binary that `splice` will be asked about.
  void expect(const Bytes& cubin);

  /// A damaged binary is refused like any other.
  std::variant<ProbedKernel, Refusal> splice(const Bytes& cubin, const std::string& kernel,
                                             const RingLayout& rings);

 private:
  Path nvdisasm_;
  std::map<Bytes, std::shared_future<CodeByKernel>> decoded_;
};

}  // namespace tuner::tracer
