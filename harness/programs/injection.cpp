#include "harness/programs/injection.hpp"

#include <fmt/core.h>

#include "harness/machine/installation.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/errors.hpp"
#include "platform/process.hpp"
#include "tracer/runtime/protocol.hpp"

namespace tuner::harness {

void require_no_profiler(const char* variable) {
  if (const std::string other = environment_variable(variable); !other.empty()) {
    throw InputError(
        fmt::format("{} is set, so another profiler is attached: {}. Unset it", variable, other));
  }
}

Environment cuda_injection() {
  return {{cuda_injection_variable, installation::internal("libtuner-injected.so")},
          {tracer::protocol::cupti_variable, require_cupti()}};
}

Environment hsa_injection() {
  // Without the second, a runtime that has rocprofiler-register loads no such tool.
  return {{hsa_injection_variable, installation::internal("libtuner-hsa.so")},
          {"HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1"}};
}

}  // namespace tuner::harness
