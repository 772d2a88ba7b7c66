#include "tracer/runtime/injected/delay_kernel.hpp"

#include <array>

#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {
namespace {

/// The kernel is written in PTX so that it runs on any GPU.
constexpr const char* source = R"(
.version 7.0
.target sm_70
.address_size 64
.entry tuner_delay(.param .u64 nanoseconds) {
  .reg .u64 end, now;
  .reg .pred early;
  ld.param.u64 end, [nanoseconds];
  mov.u64 now, %globaltimer;
  add.u64 end, end, now;
again:
  mov.u64 now, %globaltimer;
  setp.lt.u64 early, now, end;
  @early bra again;
  ret;
})";

}  // namespace

void DelayKernel::launch(CUstream stream, std::chrono::nanoseconds duration) {
  CUfunction& function = functions_[current_context()];
  if (function == nullptr) function = Module(source).function("tuner_delay");
  std::int64_t nanoseconds = duration.count();
  std::array<void*, 1> arguments{&nanoseconds};
  TUNER_CUDA(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr);
}

}  // namespace tuner::tracer
