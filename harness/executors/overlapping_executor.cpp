#include "harness/executors/overlapping_executor.hpp"

#include <algorithm>

#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// The driver, the runtime, PyTorch and cuBLAS each report it in their own words.
bool tells_of_full_memory(const std::string& text) {
  const std::string words = lower_case(text);
  return std::ranges::any_of(
      std::array{"out of memory", "out_of_memory", "alloc_failed"},
      [&](const char* each) { return words.find(each) != std::string::npos; });
}

bool ran_out_of_memory(const Answer& answer) {
  return tells_of_full_memory(answer.reason) || tells_of_full_memory(answer.sanitizer) ||
         std::ranges::any_of(answer.tracing_problems, tells_of_full_memory) ||
         std::ranges::any_of(answer.points, ran_out_of_memory);
}

}  // namespace

std::unique_ptr<Executor> OverlappingExecutor::take_idle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return make_executor_();
  std::unique_ptr<Executor> last = std::move(idle_.back());
  idle_.pop_back();
  return last;
}

std::optional<Answer> OverlappingExecutor::answer_beside_others(const Job& job) {
  const auto admitted = gpu_.turns->admit_beside_others();
  std::unique_ptr<Executor> executor = take_idle();
  try {
    Answer answer = executor->answer(job);
    if (ran_out_of_memory(answer)) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(executor));
    return answer;
  } catch (const std::runtime_error& error) {
    if (!tells_of_full_memory(error.what())) throw;
    return std::nullopt;
  }
}

Answer OverlappingExecutor::answer(const Job& job) {
  if (auto answer = answer_beside_others(job)) return *std::move(answer);
  const auto admitted = gpu_.turns->admit_alone();
  // An earlier executor would remember that a candidate's recording failed.
  return make_executor_()->answer(job);
}

}  // namespace tuner::harness
