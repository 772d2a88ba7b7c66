// Generates a task's files from a kernel's source, for `tuner init`.
#pragma once

#include <fmt/format.h>

#include <array>

#include "harness/source/user_kernel.hpp"
#include "harness/task/task_file.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/templates.hpp"

namespace tuner::harness {

enum class ReferenceKind : std::uint8_t { original, cublas };

constexpr auto names(ReferenceKind /*tag*/) { return std::array{"original", "cublas"}; }

template <class Range>
std::string listed(const Range& items, const char* separator = ", ") {
  return fmt::format("{}", fmt::join(items, separator));
}

/// Returns the C++ initialiser of a `tuner::Tensor`. One in fp8 or fp64 gets a tolerance of its
/// own, unless that is the task's type.
std::string tensor_entry(const std::string& name, DataType type, const std::string& rows,
                         const std::string& row_elements, std::uint64_t offset_bytes,
                         DataType task_type);

/// Returns the type that sets the tolerance of a task with these outputs.
DataType choose_task_type(const std::vector<DataType>& outputs);

/// Sets the fields `dtype` and `tolerance`.
void describe_precision(DataType task_type, Fields& fields);

/// The unmodified kernel becomes both the seed and the oracle. Throws InputError.
FileSet make_task(const UserKernel& kernel, ReferenceKind reference);

}  // namespace tuner::harness
