#pragma once

#include <cstdint>
#include <span>

#include "tracer/records/record_reader.hpp"
#include "tracer/runtime/cuda/driver.hpp"
#include "tracer/runtime/cuda/probed_function.hpp"

namespace tuner::tracer {

/// The memory that probes write to, allocated in the current context. Diagnostic probes get host
/// memory, which can still be read after a hang or a fault.
class RecordBuffer {
 public:
  RecordBuffer(ProbeKind kind, std::uint64_t bytes);
  RecordBuffer(const RecordBuffer&) = delete;
  RecordBuffer& operator=(const RecordBuffer&) = delete;
  ~RecordBuffer();

  CUcontext context() const { return context_; }
  CUdeviceptr address() const { return address_; }
  std::uint64_t bytes() const { return bytes_; }

  /// Splits the buffer into `parts` equal parts, and lays out the rings in part number `part`.
  RingLayout lay_out(const ObservedLaunch& launch, std::uint64_t part = 0,
                     std::uint64_t parts = 1) const;

  void clear(const RingLayout& rings, CUstream stream) const;

  /// Any thread may call this. It does not wait for any of the program's streams.
  bool read(const Rows& rows, std::span<std::uint32_t> words) const;

 private:
  ProbeKind kind_;
  std::uint64_t bytes_;
  CUcontext context_ = current_context();
  CUstream stream_ = nullptr;
  CUdeviceptr address_ = 0;
  void* host_ = nullptr;
};

}  // namespace tuner::tracer
