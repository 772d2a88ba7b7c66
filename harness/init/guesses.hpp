// Guesses a task's tensors, shapes and knobs from a kernel and its launch, for the user to check.
#pragma once

#include "harness/source/kernel_launch.hpp"
#include "harness/source/user_kernel.hpp"

namespace tuner::harness {

/// The sizes are C++ expressions, which read the keys from `shape`.
struct GuessedTensor {
  Parameter parameter;
  std::string rows;
  std::string row_elements;
  bool is_input = true;
  bool is_output = true;
  std::string value_bound{};  ///< Set for a tensor of indices.
};

struct GuessedKnob {
  std::string name;
  std::vector<std::int64_t> values;
  std::int64_t default_value = 0;
};

struct Guesses {
  FileLaunch original;
  KernelLaunch seed_launch;  ///< The original launch, rewritten to use the knobs.
  std::vector<GuessedKnob> knobs{};
  std::vector<GuessedTensor> tensors{};
  std::vector<std::string> gemm_sizes{};  ///< The keys for m, n and k, if the kernel is a GEMM.
  std::vector<KeyValues> timed_shapes{};
  std::vector<KeyValues> check_shapes{};
  /// The smallest and largest sizes of a hidden shape. Set only if the kernel takes any size.
  std::optional<std::pair<KeyValues, KeyValues>> hidden_shape{};
  KeyValues most_covered{};  ///< The largest sizes that the launch has enough threads for.
};

/// Throws InputError if the file leaves anything but sizes unknown, or the kernel writes no tensor.
Guesses guess(const UserKernel& kernel);

}  // namespace tuner::harness
