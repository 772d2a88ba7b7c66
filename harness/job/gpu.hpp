#pragma once

#include <string>
#include <tuner/v1/candidate.hpp>

#include "harness/task/task_file.hpp"

namespace tuner::harness {

struct Gpu {
  std::string name;
  std::uint32_t sm_version = 0;
  std::string driver;
  Device device;
  double megahertz = 0;  ///< This field and the next are peak rates; 0 if unknown.
  double memory_gigabytes_per_second = 0;
  std::string amd_target{};  ///< For example "gfx942"; empty on NVIDIA.
  std::string card{};        ///< Identifies the physical card; empty on AMD.

  Vendor vendor() const { return amd_target.empty() ? Vendor::nvidia : Vendor::amd; }
};

/// Returns the architecture to compile for. Throws Unavailable if the GPU cannot run the task.
std::string target_architecture(const PortableTask& task, const Gpu& gpu);

/// Returns an unnamed H100 or MI300X, for which plans are made until the real GPU is known.
Gpu stand_in_gpu(const PortableTask& task);

/// Returns whether plans made for `planned` are valid on `actual`, with comparable times.
bool is_equivalent_gpu(const Gpu& planned, const Gpu& actual);

}  // namespace tuner::harness
