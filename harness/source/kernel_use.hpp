// What a kernel reads and writes, told by following the range of each index through its text. This
// is a guess: the judge's test of the task finds a size or a role that is wrong.
#pragma once

#include "harness/source/index_range.hpp"
#include "harness/source/kernel_launch.hpp"
#include "harness/source/user_kernel.hpp"

namespace tuner::harness {

struct TensorUse {
  bool is_read = false;  ///< Before it is written.
  bool is_written = false;
  bool has_unknown_index = false;
  std::vector<IndexRange> indices{};
  std::vector<IndexRange> certain_writes{};  ///< Those under no condition but a check of bounds.

  // For a tensor of integers.
  bool gives_indices = false;
  bool needs_structure = false;  ///< Its values bound a loop, or say where a plain store goes.
  std::optional<Polynomial> value_bound{};  ///< What the kernel compares its values with.
};

struct KernelUse {
  std::map<std::string, TensorUse> tensors;
  std::set<std::string> sizes;       ///< The keys on which an index or the launch depends.
  std::set<std::string> bounds;      ///< Those of them that end a range, as a stride does not.
  std::set<std::string> subtracted;  ///< From a bound, as a window's width is.
  KeyValues most_covered;            ///< Beyond these, the launch has too few threads.
  std::map<std::size_t, Polynomial> grid;  ///< The blocks that each unknown axis needs.
  bool takes_any_size = true;

  bool follows_every_index() const;
};

/// Stands for the size of the grid along an axis, where that is to be found.
std::string unknown_grid_key(std::size_t axis);

/// Stands for the bound of the values in a tensor of integers.
std::string value_bound_key(const std::string& tensor);

KernelUse trace_indices(const UserKernel& kernel, const KernelLaunch& launch);

/// Of an integer expression that needs only the file's macros, constants and functions.
std::optional<std::int64_t> constant_value(const CudaFile& file, const std::string& expression);

}  // namespace tuner::harness
