#include "tracer/runtime/injected/flights.hpp"

#include <algorithm>
#include <csignal>

namespace tuner::tracer {
namespace {

constexpr std::uint64_t most_host_bytes = 64U << 20;
constexpr std::uint64_t free_memory_for_each_byte = 4;

bool is_free(PooledBuffer& buffer) {
  std::erase_if(buffer.timed_writers, [](const auto& writer) { return writer->has_ended(); });
  return buffer.flight.expired() && buffer.timed_writers.empty() &&
         buffer.records.context() == current_context();
}

}  // namespace

std::shared_ptr<Flight> Flights::prepare(std::uint64_t divisor) {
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
  auto flight = std::make_shared<Flight>();
  flight->buffer = *found;
  flight->buffer->flight = flight;
  return flight;
}

void Flights::watch(std::shared_ptr<Flight> flight, CUstream stream) {
  flight->queued = std::chrono::steady_clock::now();
  flying_.push_back(std::move(flight));
  try {
    flying_.back()->end.record(stream);
  } catch (const CudaError&) {
    return;  // It has faulted already, and its event will say so.
  }
}

bool Flights::poll() {
  std::erase_if(flying_, [&](const std::shared_ptr<Flight>& flight) {
    const CUresult status = flight->end.status();
    const std::chrono::duration<double> age = std::chrono::steady_clock::now() - flight->queued;
    const bool overdue = settings_.timeout_seconds > 0 && age.count() > settings_.timeout_seconds;
    if (status == CUDA_ERROR_NOT_READY && !overdue) return false;
    for (protocol::Ended& ended : flight->launches) {
      if (status != CUDA_SUCCESS) {
        ended.ending = status == CUDA_ERROR_NOT_READY ? Ending::hang : Ending::fault;
        ended.error = CudaError(status, "the launch").what();
      }
      report(*flight, ended);
    }
    // Nothing short of this takes a kernel off the GPU.
    if (status == CUDA_ERROR_NOT_READY) static_cast<void>(std::raise(SIGKILL));
    return true;
  });
  return !flying_.empty();
}

void Flights::report(const Flight& flight, const protocol::Ended& ended) const {
  flight.buffer->last_launch = std::chrono::nanoseconds(protocol::report(
      channel_, ended, std::bind_front(&RecordBuffer::read, &flight.buffer->records)));
}

}  // namespace tuner::tracer
