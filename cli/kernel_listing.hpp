// Says what became of each kernel of a file.
#pragma once

#include "cli/binary_file.hpp"
#include "platform/json.hpp"

namespace tuner::cli {

class KernelListing {
 public:
  void refuse(const FoundKernel& kernel, const tracer::Refusal& refusal);

  /// Returns its entry, for more keys.
  Json& add(const FoundKernel& kernel, const tracer::ProbedBinary& probed);

  void add_text(const std::string& text) { text_ += text; }
  bool any_spliced() const { return !document_.at("kernels").empty(); }
  ExitCode print(const Console& console) const;

 private:
  Json describe(const FoundKernel& kernel);

  std::string text_;
  Json document_{{"kernels", Json::array()}, {"refused", Json::array()}};
};

}  // namespace tuner::cli
