// Edits the user's file so that a task can use its kernel.
#pragma once

#include "harness/source/user_kernel.hpp"

namespace tuner::harness {

/// Returns the file's text without `main`.
std::string original_source(const UserKernel& kernel);

/// The extra parameters of a wrapper kernel, and what it runs before it calls the user's kernel.
struct Prologue {
  std::vector<std::string> parameters;
  std::string statements;
};

struct SeedSource {
  std::string text;
  std::string kernel;  ///< The name that a plan launches.
};

/// Like `original_source`, but the kernel is `extern "C"`. A template, or a kernel with a prologue,
/// becomes a device function that a wrapper calls. Macros in `knobs` are put under `#ifndef`.
SeedSource seed_source(const UserKernel& kernel, const std::vector<std::string>& knobs,
                       const Prologue& prologue = {});

}  // namespace tuner::harness
