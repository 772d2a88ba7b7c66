#pragma once

#include <cstdint>

namespace tuner::tracer {

/// How tuner-relaunch exits.
enum class RelaunchStatus : std::uint8_t {
  ran,
  failed,  ///< The kernel did.
  bad_capture,
  unavailable,
  addresses_taken,  ///< Another process may have more luck.
};

}  // namespace tuner::tracer
