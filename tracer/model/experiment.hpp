// A what-if: the kernel is rewritten so that one cost is gone, ideal or larger, and then timed.
#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <variant>
#include <vector>

namespace tuner::tracer {

enum class Edit : std::uint8_t {
  remove,                 ///< A load from global memory hits L1 instead.
  remove_with_addresses,  ///< The arithmetic for the addresses of removed accesses goes too.
  conflict_free,          ///< All lanes of an access to shared memory use one address.
  skip_loop,              ///< Like `remove`, and each loop among the instructions runs only once.
  delay,                  ///< Each warp idles before the instruction.
};

constexpr auto names(Edit /*tag*/) {
  return std::array{"remove", "remove_with_addresses", "conflict_free", "skip_loop", "delay"};
}

struct Experiment {
  std::string subject;    ///< The name of the cause that it measures, or "requested".
  std::string condition;  ///< "without these conflicts", "were the softmax free".
  Edit edit = Edit::remove;
  std::vector<std::uint32_t> offsets;  ///< Of the instructions to edit.
  std::uint32_t delay_cycles = 0;

  // The two kernels are timed in turns.
  double original_microseconds = 0;
  double microseconds = 0;
  std::string dropped{};  ///< Why it has no times.

  double gain_share() const {
    return original_microseconds > 0 ? 1 - microseconds / original_microseconds : 0;
  }
};

/// An experiment that a user or an agent asks for.
struct ExperimentRequest {
  struct Lines {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };

  /// A phase's name or the offset at which it starts ("0x09b0"), or lines of the main source file.
  std::variant<std::string, Lines> code;
  std::uint32_t delay_cycles = 0;  ///< If this is 0, the code is removed.
};

void to_json(nlohmann::json& json, const Experiment& value);
void from_json(const nlohmann::json& json, Experiment& value);
void to_json(nlohmann::json& json, const ExperimentRequest& value);
void from_json(const nlohmann::json& json, ExperimentRequest& value);

}  // namespace tuner::tracer
