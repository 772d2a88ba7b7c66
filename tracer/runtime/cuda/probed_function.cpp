#include "tracer/runtime/cuda/probed_function.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tracer/nvidia/binary/module_data.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

std::uint32_t resident_blocks(CUfunction function, const ObservedLaunch& launch) {
  const auto [x, y, z] = launch.shape.block;
  int blocks = 0;
  TUNER_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function,
             static_cast<int>(x * y * z), launch.shared_bytes);
  return static_cast<std::uint32_t>(blocks);
}

CUdeviceptr address_of(CUmodule module, const std::string& name) {
  CUdeviceptr address = 0;
  require_success(TUNER_CUDA_STATUS(cuModuleGetGlobal, &address, nullptr, module, name.c_str()),
                  fmt::format("looking up its variable {}", name).c_str());
  return address;
}

std::map<int, int> settable_attributes(CUfunction function) {
  std::map<int, int> values;
  for (const auto attribute :
       {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE}) {
    int value = 0;
    if (TUNER_CUDA_STATUS(cuFuncGetAttribute, &value, attribute, function) == CUDA_SUCCESS) {
      values[attribute] = value;
    }
  }
  return values;
}

void set_attributes(CUfunction function, const std::map<int, int>& wanted) {
  for (const auto& [attribute, now] : settable_attributes(function)) {
    const auto value = wanted.find(attribute);
    if (value == wanted.end() || value->second == now) continue;
    TUNER_CUDA(cuFuncSetAttribute, function, static_cast<CUfunction_attribute>(attribute),
               value->second);
  }
}

LaunchShape whole_shape(const ObservedLaunch& launch) {
  std::uint32_t required = 1;
  for (const auto side :
       {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH}) {
    int blocks = 0;
    TUNER_CUDA_STATUS(cuFuncGetAttribute, &blocks, side, launch.kernel.function);
    required *= static_cast<std::uint32_t>(std::max(blocks, 1));
  }
  LaunchShape shape = launch.shape;
  shape.cluster_blocks = std::max(shape.cluster_blocks, required);
  return shape;
}

std::uint32_t warps_to_hold(const ObservedLaunch& launch) {
  const std::uint64_t sms = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  const std::uint64_t blocks_each = (launch.shape.blocks() + sms - 1) / sms;
  const bool all_fit = blocks_each <= resident_blocks(launch.kernel.function, launch);
  return static_cast<std::uint32_t>(all_fit ? blocks_each : 1) * launch.shape.warps_per_block();
}

ProbedFunction::ProbedFunction(const ObservedLaunch& launch, const Bytes& probed_cubin,
                               std::uint32_t least_warps) {
  const LoadedKernel& original = launch.kernel;
  CUmodule home = module_of(original.function);
  const nvidia::Cubin cubin(probed_cubin);
  const std::vector<nvidia::DataSymbol> symbols =
      data_symbols(cubin, *cubin.find_kernel(original.name));
  std::map<std::string, std::uint64_t> variables;
  for (const nvidia::DataSymbol& symbol : symbols) {
    if (symbol.space == nvidia::DataSymbol::Space::global) {
      variables[symbol.name] = address_of(home, symbol.name);
    }
  }
  const Module module(with_globals_at(cubin, variables));
  for (const nvidia::DataSymbol& symbol : symbols) {
    if (symbol.space != nvidia::DataSymbol::Space::constant) continue;
    constants_.push_back(
        {address_of(module.handle(), symbol.name), address_of(home, symbol.name), symbol.bytes});
  }
  function_ = module.function(original.name);
  set_attributes(function_, settable_attributes(original.function));

  const double before = resident_blocks(original.function, launch);
  const std::uint32_t after = resident_blocks(function_, launch);
  if (after * launch.shape.warps_per_block() < least_warps) {
    throw std::runtime_error("its blocks do not fit on the SMs");
  }
  occupancy_lost_percent_ = 100 * (1 - after / before);
}

void ProbedFunction::copy_constants(CUstream stream) const {
  for (const Copy& copy : constants_) {
    TUNER_CUDA(cuMemcpyDtoDAsync, copy.to, copy.from, copy.bytes, stream);
  }
}

}  // namespace tuner::tracer
