// Most of a job's time goes to the host, so several jobs may use one GPU. They load, check and
// sanitize at the same time. They measure in turn, while all the others wait.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

namespace tuner::harness {

/// The state that one GPU's jobs share. Turns begin once every job has left or waits for one, and
/// no job joins until all of those turns are over.
class GpuTurns {
 public:
  /// `is_in_use` is called only while no job has a process on the GPU.
  explicit GpuTurns(std::function<bool()> is_in_use, std::optional<std::uint64_t> free_bytes = {})
      : is_in_use_(std::move(is_in_use)), free_bytes_(free_bytes) {}

  /// A job that waits for its turn keeps its memory. One that needs all of it is admitted alone,
  /// once the others have ended, and ahead of any that come later.
  std::shared_lock<std::shared_mutex> admit_beside_others();
  std::unique_lock<std::shared_mutex> admit_alone();

 private:
  friend class GpuAccess;

  bool has_room_for(std::uint64_t bytes) const;

  std::function<bool()> is_in_use_;
  std::optional<std::uint64_t> free_bytes_;  ///< With no job on the GPU.
  std::mutex admitting_;
  std::shared_mutex admitted_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t reserved_bytes_ = 0;
  int working_ = 0;
  int long_works_ = 0;
  int waiting_ = 0;
  int waiting_processes_ = 0;
  bool is_taking_turns_ = false;
  bool is_turn_taken_ = false;
  bool was_in_use_ = false;
};

/// One job's use of a GPU, from its construction on. Without `turns` the job has the GPU to itself,
/// and nothing here waits.
class GpuAccess {
 public:
  using Seconds = std::chrono::duration<double>;

  /// What else is on the GPU during a turn.
  struct Others {
    int waiting_processes = 0;
    bool was_in_use = false;  ///< By another program, before these jobs began.
  };

  /// Waits until `memory_bytes` fit beside the other jobs' estimates, or until there are no others.
  explicit GpuAccess(std::shared_ptr<GpuTurns> turns, std::uint64_t memory_bytes = 0);
  GpuAccess(const GpuAccess&) = delete;
  GpuAccess& operator=(const GpuAccess&) = delete;
  ~GpuAccess();

  bool takes_turns() const { return turns_ != nullptr; }

  /// Runs `measure` while no other job works. `own_processes` of this job have opened the GPU, and
  /// are idle until then. They must have ended when `measure` returns.
  void in_turn(int own_processes, const std::function<void(const Others&)>& measure);

  /// Runs long GPU work beside at most three others of its kind. Processes share the GPU's time,
  /// so with more, each would miss its deadline.
  void beside_few(const std::function<void()>& work);

  /// The time that went to waiting for other jobs.
  Seconds waited() const { return waited_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void wait(Lock& lock, const std::function<bool()>& is_over);
  void join(Lock& lock);
  void leave();

  std::shared_ptr<GpuTurns> turns_;
  std::uint64_t reserved_bytes_;
  Seconds waited_{0};
};

}  // namespace tuner::harness
