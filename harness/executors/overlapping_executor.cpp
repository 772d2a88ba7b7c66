#include "harness/executors/overlapping_executor.hpp"

namespace tuner::harness {

std::unique_ptr<LocalExecutor> OverlappingExecutor::take_idle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<LocalExecutor>(gpu_, plugin_, toolchain_);
  std::unique_ptr<LocalExecutor> last = std::move(idle_.back());
  idle_.pop_back();
  return last;
}

Answer OverlappingExecutor::answer(const Job& job) {
  std::unique_ptr<LocalExecutor> executor = take_idle();
  Answer answer = executor->answer(job);
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(executor));
  return answer;
}

}  // namespace tuner::harness
