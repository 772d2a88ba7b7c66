// Says what became of each kernel of a file.
#pragma once

#include "cli/output/console.hpp"
#include "platform/json.hpp"
#include "tracer/model/backend.hpp"

namespace tuner::cli {

class KernelListing {
 public:
  void refuse(const tracer::KernelInfo& kernel, const tracer::Refusal& refusal);

  /// Returns the kernel's JSON entry, to which the caller can add keys.
  Json& add(const tracer::KernelInfo& kernel, const tracer::ProbedBinary& probed);

  void add_text(const std::string& text) { text_ += text; }
  bool any_spliced() const { return !document_.at("kernels").empty(); }
  ExitCode print(const Console& console) const;

 private:
  Json describe(const tracer::KernelInfo& kernel);

  std::string text_;
  Json document_{{"kernels", Json::array()}, {"refused", Json::array()}};
};

}  // namespace tuner::cli
