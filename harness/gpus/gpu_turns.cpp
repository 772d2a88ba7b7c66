#include "harness/gpus/gpu_turns.hpp"

#include "platform/scope_exit.hpp"

namespace tuner::harness {
namespace {

/// A job has up to two processes on the GPU, each with a context and its libraries' workspaces.
constexpr std::uint64_t contexts_bytes = std::uint64_t{2} << 30;
constexpr int most_long_works = 4;

}  // namespace

std::shared_lock<std::shared_mutex> GpuTurns::admit_beside_others() {
  const std::scoped_lock lock(admitting_);
  return std::shared_lock(admitted_);
}

std::unique_lock<std::shared_mutex> GpuTurns::admit_alone() {
  const std::scoped_lock lock(admitting_);
  return std::unique_lock(admitted_);
}

bool GpuTurns::has_room_for(std::uint64_t bytes) const {
  return !free_bytes_ || reserved_bytes_ == 0 || reserved_bytes_ + bytes <= *free_bytes_;
}

GpuAccess::GpuAccess(std::shared_ptr<GpuTurns> turns, std::uint64_t memory_bytes)
    : turns_(std::move(turns)), reserved_bytes_(memory_bytes + contexts_bytes) {
  if (!turns_) return;
  Lock lock(turns_->mutex_);
  wait(lock, [&] { return turns_->has_room_for(reserved_bytes_); });
  turns_->reserved_bytes_ += reserved_bytes_;
  join(lock);
}

GpuAccess::~GpuAccess() {
  if (!turns_) return;
  const Lock lock(turns_->mutex_);
  turns_->reserved_bytes_ -= reserved_bytes_;
  leave();
}

void GpuAccess::wait(Lock& lock, const std::function<bool()>& is_over) {
  const auto start = std::chrono::steady_clock::now();
  turns_->changed_.wait(lock, is_over);
  waited_ += std::chrono::steady_clock::now() - start;
}

void GpuAccess::join(Lock& lock) {
  GpuTurns& turns = *turns_;
  wait(lock, [&] { return !turns.is_taking_turns_; });
  if (turns.working_++ == 0) turns.was_in_use_ = turns.is_in_use_();
}

void GpuAccess::leave() {
  GpuTurns& turns = *turns_;
  turns.is_taking_turns_ = --turns.working_ == 0 && turns.waiting_ > 0;
  turns.changed_.notify_all();
}

void GpuAccess::beside_few(const std::function<void()>& work) {
  if (!turns_) {
    work();
    return;
  }
  Lock lock(turns_->mutex_);
  wait(lock, [&] { return turns_->long_works_ < most_long_works; });
  ++turns_->long_works_;
  lock.unlock();
  const ScopeExit end_work([&] {
    lock.lock();
    --turns_->long_works_;
    turns_->changed_.notify_all();
  });
  work();
}

void GpuAccess::in_turn(int own_processes, const std::function<void(const Others&)>& measure) {
  if (!turns_) {
    measure({});
    return;
  }
  GpuTurns& turns = *turns_;
  Lock lock(turns.mutex_);
  ++turns.waiting_;
  turns.waiting_processes_ += own_processes;
  leave();
  wait(lock, [&] { return turns.is_taking_turns_ && !turns.is_turn_taken_; });
  turns.is_turn_taken_ = true;
  turns.waiting_processes_ -= own_processes;
  const Others others{turns.waiting_processes_, turns.was_in_use_};
  lock.unlock();
  const ScopeExit end_turn([&] {
    lock.lock();
    turns.is_turn_taken_ = false;
    turns.is_taking_turns_ = --turns.waiting_ > 0;
    turns.changed_.notify_all();
    join(lock);
  });
  measure(others);
}

}  // namespace tuner::harness
