// The HSA API as a tool library sees it. No code in this folder has run on hardware.
#pragma once

#include <hsa/hsa_api_trace.h>

#include <stdexcept>
#include <string>

#include "tracer/runtime/hsa/extensions.hpp"

namespace tuner::tracer::hsa {

/// The runtime's original functions, saved before ours replace them in its tables.
struct Api {
  CoreApiTable core{};
  Extensions amd{};
};

inline void require_success(hsa_status_t status, const char* call) {
  if (status == HSA_STATUS_SUCCESS || status == HSA_STATUS_INFO_BREAK) return;
  throw std::runtime_error(std::string(call) + " failed with status " + std::to_string(status));
}

#define TUNER_HSA(table, name, ...) \
  ::tuner::tracer::hsa::require_success((table).name##_fn(__VA_ARGS__), #name)

}  // namespace tuner::tracer::hsa
