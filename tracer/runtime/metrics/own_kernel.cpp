#include "tracer/runtime/metrics/own_kernel.hpp"

#include <map>

#include "platform/installation.hpp"

namespace tuner::tracer {
namespace {

const Module& own_module() {
  static std::map<CUcontext, Module> modules;
  return modules.try_emplace(current_context(), OwnKernel::binary()).first->second;
}

}  // namespace

OwnKernel::OwnKernel(const std::string& name) : function_(own_module().function(name)) {}

const Bytes& OwnKernel::binary() {
  static const Bytes bytes = read_file(installation::internal("metrics.fatbin"));
  return bytes;
}

std::uint32_t OwnKernel::resident_blocks(std::uint32_t threads) const {
  int blocks = 0;
  TUNER_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function_,
             static_cast<int>(threads), 0);
  return static_cast<std::uint32_t>(blocks) *
         device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

}  // namespace tuner::tracer
