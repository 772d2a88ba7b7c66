// What a kernel's text suggests of its tensors and its launch. The user is told to check all of it.
#pragma once

#include <array>

#include "harness/scaffold/user_kernel.hpp"

namespace tuner::harness {

/// Sizes are C++ expressions of the shape's keys.
struct GuessedTensor {
  Parameter parameter;
  std::string rows;
  std::string row_elements;
  bool is_read = true;
  bool is_written = true;
};

struct Guesses {
  std::vector<std::string> sizes;  ///< The shape's keys, less its flags. For a product, m, n and k.
  bool is_product = false;         ///< Of an m by k and a k by n matrix.
  std::vector<GuessedTensor> tensors;
  std::vector<std::string> grid;  ///< By axis.
  std::vector<std::string> block;
  std::string shared_bytes = "0";
  bool takes_any_block = false;  ///< Then the block's size is `threads`.
  bool takes_any_size = true;    ///< It compares each of its indices with a size.
};

/// Throws InputError if it seems to write no tensor.
Guesses guess(const UserKernel& kernel);

}  // namespace tuner::harness
