// Finds the wanted kernels in a file, for `inspect` and `splice`.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <variant>

#include "cli/commands.hpp"
#include "tracer/splice/probed_binary.hpp"

namespace tuner::cli {

struct FoundKernel {
  std::string name;
  std::string target;            ///< "sm_90", "gfx90a:xnack+".
  std::uint32_t sm_version = 0;  ///< 0 for AMD's.
  std::size_t instructions = 0;
  std::uint32_t registers = 0;
};

/// A cubin, or one of AMD's code objects.
class DeviceBinary {
 public:
  virtual ~DeviceBinary() = default;
  virtual const Bytes& bytes() const = 0;
  /// The wanted ones. Never empty.
  virtual std::vector<FoundKernel> kernels() const = 0;
  /// A target that has probes comes above one that has none, and a newer above an older.
  virtual std::tuple<bool, std::size_t, std::string> rank() const = 0;
  /// `grown` is this binary, perhaps with probes in other kernels.
  virtual std::variant<tracer::ProbedBinary, tracer::Refusal> splice(
      const Bytes& grown, const std::string& kernel, const tracer::SpliceOptions& options) = 0;
};

/// Visits each that has a wanted kernel. Errors are InputErrors that name the file.
void for_each_binary(const BinaryOptions& options,
                     const std::function<void(std::unique_ptr<DeviceBinary>)>& visit);

}  // namespace tuner::cli
