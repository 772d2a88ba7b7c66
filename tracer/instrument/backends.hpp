// Chooses the vendor's back end from a binary's contents.
#pragma once

#include <memory>

#include "tracer/model/backend.hpp"

namespace tuner::tracer {

class Backends {
 public:
  /// `nvdisasm` may be empty if no cubin will be decoded.
  explicit Backends(Path nvdisasm);

  Backend& of(const Bytes& binary) const;

 private:
  std::unique_ptr<Backend> nvidia_;
  std::unique_ptr<Backend> amd_;
};

bool needs_nvdisasm(const Bytes& binary);

/// Reads the file, and visits its binaries. Errors are InputErrors that name the file.
void for_each_binary(const Path& file, const BinaryFilter& filter, const BinaryVisitor& visit);

}  // namespace tuner::tracer
