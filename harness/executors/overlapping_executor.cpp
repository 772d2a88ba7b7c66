#include "harness/executors/overlapping_executor.hpp"

#include "harness/executors/full_memory.hpp"

namespace tuner::harness {

std::unique_ptr<Executor> OverlappingExecutor::take_idle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return make_executor_(gpu_);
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
  LocalGpu alone = gpu_;
  alone.turns.reset();
  return make_executor_(alone)->answer(job);
}

}  // namespace tuner::harness
