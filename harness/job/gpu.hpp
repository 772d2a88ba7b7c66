#pragma once

#include <string>

#include "harness/task/task_file.hpp"

namespace tuner::harness {

struct Gpu {
  std::string name;
  std::uint32_t sm_version = 0;
  std::string driver;
  Device device;
  double megahertz = 0;  ///< These two are its highest rates; 0 if unknown.
  double memory_gigabytes_per_second = 0;
  std::string amd_target{};  ///< "gfx942"; empty for NVIDIA's.
  std::string card{};        ///< Tells it from others of its name; empty for AMD's.

  Vendor vendor() const { return amd_target.empty() ? Vendor::nvidia : Vendor::amd; }
};

/// What candidates are compiled for. Throws Unavailable if the GPU cannot run the task.
std::string target_architecture(const PortableTask& task, const Gpu& gpu);

/// What plans are made for while no GPU has been asked: an H100 or an MI300X, with no name.
Gpu stand_in_gpu(const PortableTask& task);

/// Whether plans for the first hold on the second, and their times can be compared.
bool stands_for(const Gpu& planned, const Gpu& actual);

}  // namespace tuner::harness
