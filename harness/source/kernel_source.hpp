// The user's file, edited so that a task can use its kernel.
#pragma once

#include "harness/source/user_kernel.hpp"

namespace tuner::harness {

/// Without `main`.
std::string original_source(const UserKernel& kernel);

/// What a kernel in front of the user's own takes besides that one's parameters, and does first.
struct Prologue {
  std::vector<std::string> parameters;
  std::string statements;
};

struct SeedSource {
  std::string text;
  std::string kernel;  ///< The name that a plan launches.
};

/// The same, with an `extern "C"` kernel. A template, or a kernel with a prologue, becomes a device
/// function that a new kernel calls. The macros named in `knobs` become mere defaults.
SeedSource seed_source(const UserKernel& kernel, const std::vector<std::string>& knobs,
                       const Prologue& prologue = {});

}  // namespace tuner::harness
