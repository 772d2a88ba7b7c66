#include "harness/executors/pool.hpp"

#include <algorithm>
#include <thread>

#include "platform/errors.hpp"

namespace tuner::harness {
namespace {

constexpr std::chrono::minutes avoidance_time{5};

}  // namespace

std::size_t Pool::take(const std::vector<int>& failures, const std::vector<int>& passed_over) {
  std::unique_lock lock(occupancy_->mutex);
  auto& slots = occupancy_->slots;
  for (;; occupancy_->freed.wait(lock)) {
    // Waiting for a busy, healthy member is preferred to using an idle, suspect one.
    const Clock::time_point now = Clock::now();
    const auto rank = [&](std::size_t at) {
      return std::tuple(failures[at], passed_over[at], slots[at].suspect_until > now,
                        slots[at].jobs);
    };
    std::size_t best = 0;
    for (std::size_t at = 1; at < members_.size(); ++at) {
      if (rank(at) < rank(best)) best = at;
    }
    if (slots[best].jobs >= members_[best]->capacity()) continue;
    ++slots[best].jobs;
    return best;
  }
}

void Pool::give_back(std::size_t member, bool is_suspect) {
  const std::scoped_lock lock(occupancy_->mutex);
  GpuOccupancy::Slot& slot = occupancy_->slots[member];
  --slot.jobs;
  slot.suspect_until = is_suspect ? Clock::now() + avoidance_time : Clock::time_point();
  occupancy_->freed.notify_all();
}

Answer Pool::answer(const Job& job) {
  std::vector<int> failures(members_.size());
  std::vector<int> passed_over(members_.size());
  double seconds_used = 0;
  for (int attempt = 1;;) {
    const std::size_t member = take(failures, passed_over);
    Executor& executor = *members_[member];
    // A shared GPU is used only once every other has been tried.
    const auto pass_over = [&] {
      passed_over[member] = 1;
      for (std::size_t other = 0; other < members_.size(); ++other) {
        if (passed_over[other] == 0 && failures[other] == 0) return true;
      }
      return false;
    };
    try {
      if (members_.size() > 1 && executor.is_shared() && pass_over()) {
        give_back(member, true);
        continue;
      }
      Answer answer = executor.answer(job);
      const bool was_shared = answer.sharing == Sharing::shared;
      give_back(member, was_shared);
      seconds_used += answer.seconds;
      answer.seconds = seconds_used;
      if (!was_shared || !job.until_precise || !pass_over()) return answer;
      continue;
    } catch (const Unavailable&) {
      give_back(member, true);
      ++failures[member];
      const bool is_last = attempt++ >= retries_.attempts;
      if (std::ranges::min(failures) == 0) continue;
      if (is_last) throw;
    } catch (...) {
      give_back(member, false);
      throw;
    }
    std::this_thread::sleep_for(retries_.pause);
  }
}

}  // namespace tuner::harness
