// The interface between the vendor-free tracer and one vendor's machine code.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "tracer/model/probed_binary.hpp"
#include "tracer/model/rewriter.hpp"
#include "tracer/model/splice_options.hpp"

namespace tuner::tracer {

struct KernelInfo {
  std::string name;
  std::string target;            ///< "sm_90", "gfx90a:xnack+".
  std::uint32_t sm_version = 0;  ///< 0 for an AMD kernel.
  std::size_t instructions = 0;
  std::uint32_t registers = 0;
  std::uint32_t lanes = lanes_in_warp;
};

/// A cubin or an AMD code object, with those of its kernels that a filter chose.
struct DeviceBinary {
  Bytes bytes;
  std::vector<KernelInfo> kernels;
  /// A target that supports probes ranks above one that does not, and a newer above an older.
  std::tuple<bool, std::size_t, std::string> rank;
};

struct BinaryFilter {
  std::function<bool(const std::string&)> wants_target;
  std::function<bool(const std::string&)> wants_kernel;
};

using BinaryVisitor = std::function<void(DeviceBinary)>;

class Backend {
 public:
  virtual ~Backend() = default;

  /// Visits each binary in a fatbin, bundle, library or program that has a wanted kernel. Throws
  /// InputError if the file is damaged.
  virtual void for_each_binary(Bytes file, const BinaryFilter& filter,
                               const BinaryVisitor& visit) const = 0;

  /// The binary must contain `kernel`.
  virtual Listing disassemble(const Bytes& binary, const std::string& kernel) const = 0;

  /// Starts decoding kernels that will be spliced soon. An empty list means all of them.
  virtual void prefetch(const Bytes& /*binary*/, const std::vector<std::string>& /*kernels*/) {}

  /// Plans, inserts and verifies the probes of one kernel. `so_far` is `original`, or a copy of it
  /// with probes in other kernels. A damaged binary is refused.
  virtual std::variant<ProbedBinary, Refusal> splice(const Bytes& original, const Bytes& so_far,
                                                     const std::string& kernel,
                                                     const RingLayout& rings,
                                                     const SpliceOptions& options) = 0;

  /// Of `options`, only what says where the source is matters.
  virtual std::variant<std::unique_ptr<Rewriter>, Refusal> rewriter(
      const Bytes& binary, const std::string& kernel, const SpliceOptions& options,
      const RewriteTarget& target) = 0;
};

}  // namespace tuner::tracer
