// A task's tensors, shapes and knobs, from a kernel and its launch. The user is told to check them.
#pragma once

#include "harness/source/kernel_launch.hpp"
#include "harness/source/user_kernel.hpp"

namespace tuner::harness {

/// Sizes are C++, which reads the keys from `shape`.
struct GuessedTensor {
  Parameter parameter;
  std::string rows;
  std::string row_elements;
  bool is_input = true;
  bool is_output = true;
  std::string value_bound{};  ///< For a tensor of indices.
};

struct GuessedKnob {
  std::string name;
  std::vector<std::int64_t> values;
  std::int64_t default_value = 0;
};

struct Guesses {
  FileLaunch original;
  KernelLaunch seed_launch;  ///< The same, but with its knobs.
  std::vector<GuessedKnob> knobs{};
  std::vector<GuessedTensor> tensors{};
  std::vector<std::string> gemm_sizes{};  ///< m, n and k, if it multiplies two matrices.
  std::vector<KeyValues> timed_shapes{};
  std::vector<KeyValues> check_shapes{};
  /// The least and the most of a hidden shape, if the kernel takes any size.
  std::optional<std::pair<KeyValues, KeyValues>> hidden_shape{};
  KeyValues most_covered{};  ///< By the launch.
};

/// Throws InputError if the file leaves more open than sizes, or if the kernel writes no tensor.
Guesses guess(const UserKernel& kernel);

}  // namespace tuner::harness
