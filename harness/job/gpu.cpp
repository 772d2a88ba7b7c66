#include "harness/job/gpu.hpp"

#include <fmt/core.h>

#include <charconv>

#include "platform/errors.hpp"

namespace tuner::harness {

std::string target_architecture(const PortableTask& task, const Gpu& gpu) {
  const bool is_amd = gpu.vendor() == Vendor::amd;
  std::string plain = is_amd ? gpu.amd_target : fmt::format("sm_{}", gpu.sm_version);
  if (is_amd && task.architecture == any_amd_target) return plain;
  // From Hopper on, the "a" target adds the instructions that only this generation has.
  if (!task.architecture && !is_amd) return gpu.sm_version >= 90 ? plain + "a" : plain;
  const std::string wanted = task.architecture.value_or("CUDA");
  if (wanted != plain && wanted != plain + "a") {
    throw Unavailable(fmt::format("the task {} needs a GPU that runs {}, and this {} is {}",
                                  task.name, wanted, gpu.name, plain));
  }
  return wanted;
}

Gpu stand_in_gpu(const PortableTask& task) {
  if (task.vendor() == Vendor::amd) {
    const std::string target = task.architecture.value_or("");
    return {.name = "",
            .driver = "",
            .device = {.sm_count = 304, .shared_bytes_per_block = 64 * 1024, .l2_bytes = 4U << 20},
            .amd_target = target == any_amd_target ? "gfx942" : target};
  }
  Gpu gpu{
      "", 90, "", {.sm_count = 132, .shared_bytes_per_block = 227 * 1024, .l2_bytes = 50U << 20}};
  if (const auto& name = task.architecture) {
    std::from_chars(name->data() + 3, name->data() + name->size(), gpu.sm_version);
  }
  return gpu;
}

bool is_equivalent_gpu(const Gpu& planned, const Gpu& actual) {
  const auto limits = [](const Gpu& gpu) {
    return std::tuple(gpu.sm_version, gpu.amd_target, gpu.device.sm_count,
                      gpu.device.shared_bytes_per_block, gpu.device.l2_bytes);
  };
  return limits(planned) == limits(actual) && (planned.name.empty() || planned.name == actual.name);
}

}  // namespace tuner::harness
