#include "cli/injection.hpp"

#include <fmt/core.h>

#include "harness/machine/installation.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/errors.hpp"
#include "platform/process.hpp"
#include "tracer/runtime/protocol.hpp"

namespace tuner::cli {

void require_no_profiler(const char* variable) {
  if (const std::string other = environment_variable(variable); !other.empty()) {
    throw InputError(
        fmt::format("{} is set, so another profiler is attached: {}. Unset it", variable, other));
  }
}

Environment cuda_injection() {
  return {{cuda_injection_variable, harness::installation::internal("libtuner-injected.so")},
          {tracer::protocol::cupti_variable, harness::require_cupti()}};
}

}  // namespace tuner::cli
