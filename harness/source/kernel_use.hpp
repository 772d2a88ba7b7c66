// Infers what a kernel reads and writes, by following the range of each index through its source.
// The result is a guess: the judge's test of the task catches a wrong size or input/output role.
#pragma once

#include "harness/source/index_range.hpp"
#include "harness/source/kernel_launch.hpp"
#include "harness/source/user_kernel.hpp"

namespace tuner::harness {

struct TensorUse {
  bool is_read = false;  ///< Whether it is read before it is written.
  bool is_written = false;
  bool has_unknown_index = false;
  std::vector<IndexRange> indices{};
  std::vector<IndexRange> certain_writes{};  ///< Writes guarded by at most a bounds check.

  // The rest applies only to integer tensors.
  bool gives_indices = false;
  bool needs_structure = false;  ///< Its values bound a loop, or index a non-atomic store.
  std::optional<Polynomial> value_bound{};  ///< The bound that its values are checked against.
};

struct KernelUse {
  std::map<std::string, TensorUse> tensors;
  std::set<std::string> sizes;       ///< The keys on which an index or the launch depends.
  std::set<std::string> bounds;      ///< The sizes that bound a range, unlike strides.
  std::set<std::string> subtracted;  ///< Keys subtracted from a bound, such as a window's width.
  KeyValues most_covered;            ///< The largest sizes that the launch has enough threads for.
  std::map<std::size_t, Polynomial> grid;  ///< The blocks that each unknown axis needs.
  bool takes_any_size = true;

  bool follows_every_index() const;
};

/// Returns the placeholder key for a grid dimension that is still to be solved for.
std::string unknown_grid_key(std::size_t axis);

/// Returns the placeholder key for the upper bound of an integer tensor's values.
std::string value_bound_key(const std::string& tensor);

KernelUse trace_indices(const UserKernel& kernel, const KernelLaunch& launch);

/// Evaluates an integer expression that uses only the file's macros, constants and functions.
std::optional<std::int64_t> constant_value(const CudaFile& file, const std::string& expression);

}  // namespace tuner::harness
