#include "tracer/session/copied_launch.hpp"

namespace tuner::tracer {

void CopiedLaunch::restore() {
  constexpr int most_processes = 8;
  if (process_ && process_->card() != gpu_.card) process_.reset();
  for (int number = 1; !is_restored_ && !failure_; ++number) {
    if (!process_) process_ = std::make_unique<RelaunchProcess>(gpu_, folder_);
    const serving::Message answer = process_->ask(restore_, Timeout(restore_.timeout_seconds));
    if (const auto* facts = std::get_if<Facts>(&answer)) {
      if (!facts_) facts_ = *facts;
      restore_.scratch_address = facts->scratch_address;
      is_restored_ = true;
      return;
    }
    process_.reset();
    const auto& failed = std::get<serving::Failed>(answer);
    if (!failed.new_process_may_succeed || number == most_processes) {
      failure_ = {"its copy failed: " + failed.reason};
    }
  }
}

void CopiedLaunch::end_process() {
  process_.reset();
  is_restored_ = false;
}

template <class Answer>
std::variant<Answer, Refusal> CopiedLaunch::ask(const serving::Message& request, Timeout timeout) {
  restore();
  if (failure_) return *failure_;
  serving::Message answer = process_->ask(request, timeout);
  const auto* failed = std::get_if<serving::Failed>(&answer);
  if (failed == nullptr) return std::get<Answer>(std::move(answer));
  if (failed->ends_process) end_process();
  return Refusal{failed->reason};
}

std::variant<PrivateLaunch::Facts, Refusal> CopiedLaunch::facts() {
  if (!facts_) restore();
  if (facts_) return *facts_;
  return failure_.value_or(Refusal{});
}

std::variant<PrivateLaunch::Counters, Refusal> CopiedLaunch::count(const Bytes& binary,
                                                                   std::size_t words,
                                                                   bool with_maps,
                                                                   Timeout timeout) {
  return ask<Counters>(serving::Count{binary, words, with_maps, timeout.count()}, timeout);
}

std::variant<PrivateLaunch::Times, Refusal> CopiedLaunch::time(const Bytes& binary,
                                                               Restoring restoring,
                                                               Timeout timeout) {
  return ask<Times>(
      serving::Time{binary, timeout.count(), restoring == Restoring::before_each_launch}, timeout);
}

std::variant<DramBytes, Refusal> CopiedLaunch::dram_bytes(Restoring restoring, Timeout timeout) {
  if (cupti_.empty()) return Refusal{"hardware counters are not available"};
  std::variant<DramBytes, Refusal> answer;
  try {
    answer = ask<DramBytes>(
        serving::ReadDram{cupti_, timeout.count(), restoring == Restoring::before_each_launch},
        timeout);
  } catch (const std::runtime_error& error) {
    answer = Refusal{error.what()};
  }
  end_process();
  // A copy that cannot be restored says nothing about the profiler.
  if (std::holds_alternative<Refusal>(answer) && !failure_) cupti_.clear();
  return answer;
}

}  // namespace tuner::tracer
