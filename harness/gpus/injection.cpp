#include "harness/gpus/injection.hpp"

#include <fmt/core.h>

#include "harness/machine/toolkit.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/process/process.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::harness {

void require_no_profiler(const char* variable) {
  if (const std::string other = environment_variable(variable); !other.empty()) {
    throw InputError(
        fmt::format("{} is set, so another profiler is attached: {}. Unset it", variable, other));
  }
}

Variables cuda_injection() {
  return {{cuda_injection_variable, installation::internal("libtuner-injected.so")},
          {tracer::protocol::cupti_variable, require_cupti()}};
}

Variables hsa_injection() {
  // Without the second variable, a runtime with rocprofiler-register ignores HSA_TOOLS_LIB.
  return {{hsa_injection_variable, installation::internal("libtuner-hsa.so")},
          {"HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1"}};
}

}  // namespace tuner::harness
