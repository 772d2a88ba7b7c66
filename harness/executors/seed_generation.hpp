#pragma once

#include <variant>

#include "harness/build/plugin.hpp"
#include "harness/gpus/local_gpus.hpp"

namespace tuner::harness {

/// Returns torch.compile's Triton code for a PyTorch task as a candidate, or why there is none.
/// Throws InputError for an exception in the task's file.
std::variant<GeneratedSeed, std::string> generate_seed(const Job& job, const Plugin& plugin,
                                                       const LocalGpu& gpu, GpuAccess& access);

}  // namespace tuner::harness
