#include "tracer/nvidia/analysis/user_lines.hpp"

#include <algorithm>
#include <array>

namespace tuner::tracer::nvidia {
namespace {

/// A library's bare name is not enough, since users work inside checkouts of CUTLASS and Triton.
constexpr auto library_paths = std::to_array<std::string_view>(
    {// The system, the CUDA toolkit and Python's packages.
     "/usr/include/", "/include/c++/", "-linux/include/", "/cuda/include/", "/site-packages/",
     "/dist-packages/",
     // CUDA's headers, wherever they are installed.
     "/include/crt/", "/include/cuda/", "/include/cooperative_groups", "/include/cuda_fp",
     "/include/cuda_bf16", "/include/cuda_pipeline", "/include/cuda_awbarrier", "/include/curand_",
     "/include/device_atomic_functions.", "/include/device_functions.", "/include/sm_",
     "/include/vector_functions.",
     // CUB, Thrust and CUTLASS, installed or checked out.
     "/include/cccl/", "/include/cub/", "/cub/cub/", "/include/thrust/", "/thrust/thrust/",
     "/include/cutlass/", "/include/cute/", "/CuTeDSL/cutlass/",
     // PyTorch, Triton and this project's SDK.
     "/include/ATen/", "/include/c10/", "/torch/_inductor/runtime/", "/triton/language/",
     "/tuner/v1/"});

}  // namespace

bool is_library_file(std::string_view path) {
  const std::string rooted = '/' + std::string(path);
  return std::ranges::any_of(
      library_paths, [&](std::string_view part) { return rooted.find(part) != std::string::npos; });
}

const SourceLine* user_line(const InlineChain& chain) {
  if (chain.empty()) return nullptr;
  return &*std::find_if(chain.begin(), chain.end() - 1,
                        [](const SourceLine& place) { return !is_library_file(place.file); });
}

std::vector<const SourceLine*> user_lines(const std::vector<InlineChain>& chains) {
  std::vector<const SourceLine*> lines;
  const SourceLine* latest = nullptr;
  for (const InlineChain& chain : chains) {
    const SourceLine* line = user_line(chain);
    if (line != nullptr && !is_library_file(line->file)) latest = line;
    lines.push_back(line != nullptr && latest != nullptr ? latest : line);
  }
  return lines;
}

}  // namespace tuner::tracer::nvidia
