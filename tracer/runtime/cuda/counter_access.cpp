#include "tracer/runtime/cuda/counter_access.hpp"

#include <fmt/core.h>

#include "platform/errors.hpp"
#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {

void require_counters(CUptiResult status, const char* step) {
  if (status == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
      status == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES) {
    throw Unavailable("this machine forbids the use of the GPU's counters");
  }
  if (status == CUPTI_ERROR_HARDWARE_BUSY) {
    throw Unavailable("another profiler has the GPU's counters");
  }
  if (status != CUPTI_SUCCESS) {
    throw Unavailable(
        fmt::format("CUPTI could not {}, with status {}", step, static_cast<int>(status)));
  }
}

std::string counters_lock_name() {
  return fmt::format("tuner-counters-{}-{}-{}", device_attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                     device_attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                     device_attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
}

}  // namespace tuner::tracer
