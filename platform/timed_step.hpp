#pragma once

#include <chrono>
#include <string_view>

namespace tuner {

/// Names a file to which each of tuner's processes appends the times of its steps.
constexpr const char* timings_variable = "TUNER_TIMINGS";

/// If the variable is set, appends a line with the step's name, a tab, and the seconds that this
/// object lived. Otherwise it does nothing.
class TimedStep {
 public:
  /// `name` must outlive this object.
  explicit TimedStep(std::string_view name) : name_(name) {}
  TimedStep(const TimedStep&) = delete;
  TimedStep& operator=(const TimedStep&) = delete;
  ~TimedStep();

 private:
  std::string_view name_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tuner
