#include "tracer/runtime/injected/pending_launches.hpp"

#include <algorithm>
#include <csignal>

#include "platform/timed_step.hpp"

namespace tuner::tracer {
namespace {

constexpr std::uint64_t most_host_bytes = 64U << 20;
constexpr std::uint64_t free_memory_for_each_byte = 4;

bool is_free(PooledBuffer& buffer) {
  std::erase_if(buffer.timed_writers, [](const auto& writer) { return writer->has_ended(); });
  return buffer.pending.expired() && buffer.timed_writers.empty() &&
         buffer.records.context() == current_context();
}

}  // namespace

std::shared_ptr<PendingLaunch> PendingLaunches::prepare(std::uint64_t divisor) {
  auto found = std::ranges::find_if(
      buffers_, [&](const auto& buffer) { return buffer->divisor <= divisor && is_free(*buffer); });
  if (found == buffers_.end()) {
    std::size_t free = 0;
    std::size_t total = 0;
    TUNER_CUDA(cuMemGetInfo, &free, &total);
    const std::uint64_t limit = settings_.probes == ProbeKind::diagnostic
                                    ? most_host_bytes
                                    : free / free_memory_for_each_byte;
    found = buffers_.insert(
        found, std::make_shared<PooledBuffer>(settings_.probes,
                                              std::min(settings_.buffer_bytes, limit), divisor));
  }
  auto pending = std::make_shared<PendingLaunch>();
  pending->buffer = *found;
  pending->buffer->pending = pending;
  return pending;
}

void PendingLaunches::watch(std::shared_ptr<PendingLaunch> pending, CUstream stream) {
  pending->queued = std::chrono::steady_clock::now();
  running_.push_back(std::move(pending));
  try {
    running_.back()->end.record(stream);
  } catch (const CudaError&) {
    return;  // The launch has already faulted, and querying its event will report that.
  }
}

bool PendingLaunches::poll() {
  std::erase_if(running_, [&](const std::shared_ptr<PendingLaunch>& pending) {
    const CUresult status = pending->end.status();
    const std::chrono::duration<double> age = std::chrono::steady_clock::now() - pending->queued;
    const bool overdue = settings_.timeout_seconds > 0 && age.count() > settings_.timeout_seconds;
    if (status == CUDA_ERROR_NOT_READY && !overdue) return false;
    for (protocol::Ended& ended : pending->launches) {
      if (status != CUDA_SUCCESS) {
        ended.ending = status == CUDA_ERROR_NOT_READY ? Ending::hang : Ending::fault;
        ended.error = CudaError(status, "the launch").what();
      }
      report(*pending, ended);
    }
    // Only killing the process removes a hung kernel from the GPU.
    if (status == CUDA_ERROR_NOT_READY) static_cast<void>(std::raise(SIGKILL));
    return true;
  });
  return !running_.empty();
}

void PendingLaunches::report(const PendingLaunch& pending, const protocol::Ended& ended) const {
  const TimedStep step("program: send records");
  *pending.span = std::chrono::nanoseconds(protocol::report(
      channel_, ended, std::bind_front(&RecordBuffer::read, &pending.buffer->records)));
}

}  // namespace tuner::tracer
