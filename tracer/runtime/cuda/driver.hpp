// The CUDA driver, loaded at run time so that every program here starts without one.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "platform/files.hpp"
#include "platform/process/shared_library.hpp"

namespace tuner::tracer {

class CudaError : public std::runtime_error {
 public:
  CudaError(CUresult code, const char* call);

  CUresult status;
};

/// Throws Unavailable if the driver cannot be loaded.
const SharedLibrary& driver();

inline void require_success(CUresult status, const char* call) {
  if (status != CUDA_SUCCESS) throw CudaError(status, call);
}

// cuda.h renames functions by macro (cuMemAlloc to cuMemAlloc_v2), so the name is expanded first.
#define TUNER_QUOTE(name) #name
#define TUNER_CUDA_STATUS(name, ...) \
  ::tuner::tracer::driver().function<decltype(name)>(TUNER_QUOTE(name))(__VA_ARGS__)
#define TUNER_CUDA(name, ...) \
  ::tuner::tracer::require_success(TUNER_CUDA_STATUS(name, __VA_ARGS__), #name)

class DeviceMemory {
 public:
  explicit DeviceMemory(std::size_t bytes);
  DeviceMemory(DeviceMemory&& other) noexcept;
  DeviceMemory& operator=(DeviceMemory&&) = delete;
  ~DeviceMemory();

  CUdeviceptr address() const { return address_; }
  std::size_t bytes() const { return bytes_; }

 private:
  CUdeviceptr address_ = 0;
  std::size_t bytes_;
};

/// Makes a context current on this thread until the scope ends.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();
};

CUcontext current_context();

/// Unless they are given a device, these functions query that of the current context.
std::uint32_t device_attribute(CUdevice_attribute which);
std::string device_name();
/// Identifies the physical GPU by a hash of its UUID, so that the UUID is not disclosed.
std::string device_card();
std::string device_card(CUdevice device);
std::uint32_t device_sm_version();

/// Throws Unavailable, naming `purpose`, if the device has fewer than `bytes` free.
void require_free_memory(std::uint64_t bytes, const char* purpose);

/// Relaxes this thread's stream capture mode. Otherwise the driver forbids calls such as ours while
/// any thread captures a graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { TUNER_CUDA_STATUS(cuThreadExchangeStreamCaptureMode, &mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the driver is loaded.
  ~RelaxedCapture() { TUNER_CUDA_STATUS(cuThreadExchangeStreamCaptureMode, &mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// A non-blocking stream, which does not synchronize with the default stream.
class Stream {
 public:
  Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  CUstream handle() const { return stream_; }
  void synchronize() const;

  // Both return once the copy is done.
  void read(CUdeviceptr from, std::span<char> to) const;
  void write(CUdeviceptr to, std::string_view from) const;

 private:
  CUstream stream_ = nullptr;
};

class Event {
 public:
  Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  CUevent handle() const { return event_; }
  void record(CUstream stream) const;

  /// Returns CUDA_ERROR_NOT_READY until the stream has reached the event.
  CUresult status() const;
  double microseconds_since(const Event& start) const;

 private:
  CUevent event_ = nullptr;
};

/// Raises the kernel's limit on dynamic shared memory; it never lowers it.
void allow_shared_bytes(CUfunction function, std::uint32_t bytes);

/// The module is never unloaded: its kernels may still run when an error unwinds the stack.
class Module {
 public:
  explicit Module(const Bytes& image);

  CUmodule handle() const { return module_; }
  CUfunction function(const std::string& name) const;

 private:
  CUmodule module_ = nullptr;
};

}  // namespace tuner::tracer
