#pragma once

#include <future>
#include <map>
#include <string>
#include <variant>

#include "tracer/isa/nvidia/decoder.hpp"
#include "tracer/splice/plan.hpp"

namespace tuner::tracer {

/// Plans probes for the kernels of many binaries, and decodes each binary once.
class Splicer {
 public:
  explicit Splicer(Path nvdisasm) : nvdisasm_(std::move(nvdisasm)) {}

  /// Starts decoding in the background, for a binary that `plan` will be asked about.
  void expect(const Bytes& cubin);

  /// A damaged binary is refused like any other.
  std::variant<SplicePlan, Refusal> plan(const Bytes& cubin, const std::string& kernel);

 private:
  Path nvdisasm_;
  std::map<Bytes, std::shared_future<CodeByKernel>> decoded_;
};

}  // namespace tuner::tracer
