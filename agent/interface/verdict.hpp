#pragma once

#include <array>
#include <cstdint>

namespace tuner::agent {

/// The judge's result for one candidate.
enum class Verdict : std::uint8_t {
  correct,
  compile_error,
  bad_plan,
  wrong_answer,
  crash,
  hang,
  not_recorded,
  stray_write,  ///< It wrote outside its outputs and its scratch buffers.
  too_fast,     ///< Its time is lower than the hardware allows.
  unsafe,       ///< compute-sanitizer reported an error.
  off_limits,  ///< A command task's program did work where it is not timed, or had a library do it.
  regression,  ///< Too slow on a distribution, or on a protected shape.
};

constexpr auto names(Verdict /*tag*/) {
  return std::array{"correct",  "compile_error", "bad_plan",     "wrong_answer",
                    "crash",    "hang",          "not_recorded", "stray_write",
                    "too_fast", "unsafe",        "off_limits",   "regression"};
}

}  // namespace tuner::agent
