#include "tracer/runtime/metrics/occupancy_of.hpp"

#include <algorithm>

#include "tracer/model/records.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {
namespace {

std::uint32_t function_attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  TUNER_CUDA(cuFuncGetAttribute, &value, which, function);
  return static_cast<std::uint32_t>(value);
}

/// Each of an SM's four schedulers has its own registers, and gives them to a warp in units of 256.
/// See cuda_occupancy.h.
std::uint32_t warps_by_registers(std::uint32_t registers) {
  constexpr std::uint32_t schedulers = 4;
  constexpr std::uint32_t unit = 256;
  const std::uint32_t units = std::max(1U, (registers * lanes_in_warp + unit - 1) / unit);
  const std::uint32_t all = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  return all / schedulers / (units * unit) * schedulers;
}

OccupancyCap find_cap(const Occupancy& occupancy, std::uint32_t warps_in_block) {
  if (occupancy.most_warps / warps_in_block <= occupancy.blocks) return OccupancyCap::warps;
  if (device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR) <= occupancy.blocks) {
    return OccupancyCap::blocks;
  }
  if (warps_by_registers(occupancy.registers) / warps_in_block <= occupancy.blocks) {
    return OccupancyCap::registers;
  }
  return occupancy.shared_bytes > 0 ? OccupancyCap::shared_memory : OccupancyCap::blocks;
}

}  // namespace

Occupancy occupancy_of(CUfunction function, std::uint32_t threads_in_block,
                       std::uint32_t dynamic_shared_bytes) {
  int blocks = 0;
  TUNER_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
             static_cast<int>(threads_in_block), dynamic_shared_bytes);
  Occupancy occupancy{
      .sms = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .most_warps =
          device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / lanes_in_warp,
      .blocks = static_cast<std::uint32_t>(blocks),
      .registers = function_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
      .shared_bytes =
          function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + dynamic_shared_bytes,
      .local_bytes = function_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)};
  occupancy.cap =
      find_cap(occupancy, std::max(1U, (threads_in_block + lanes_in_warp - 1) / lanes_in_warp));
  return occupancy;
}

}  // namespace tuner::tracer
