#pragma once

#include <cstdint>

namespace tuner::tracer {

/// The exit status of tuner-relaunch.
enum class RelaunchStatus : std::uint8_t {
  ran,
  failed,  ///< The kernel failed.
  bad_capture,
  unavailable,
  addresses_taken,  ///< The capture's addresses are in use. A new process may find them free.
};

}  // namespace tuner::tracer
