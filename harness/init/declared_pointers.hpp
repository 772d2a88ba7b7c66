// What a kernel's mangled name and its source say of the pointers among a capture's parameters.
#pragma once

#include "harness/source/user_kernel.hpp"
#include "tracer/capture/capture.hpp"

namespace tuner::harness {

struct DeclaredPointer {
  std::string name{};
  /// Nothing for `void*`. Elements of a type that tasks lack are bytes.
  std::optional<DataType> type{};
  bool is_written = false;
};

/// By their offsets in the parameters. The source's parameters must be as many as the capture's.
std::map<std::uint64_t, DeclaredPointer> find_declared_pointers(
    const tracer::Capture& capture, const std::optional<UserKernel>& source);

/// The kernel's name, with its signature if it is mangled.
std::string demangled_name(const tracer::Capture& capture);

}  // namespace tuner::harness
