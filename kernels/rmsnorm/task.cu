// RMS normalisation in bf16. The oracle sums in fp64. The reference computes nothing: it copies x
// to y, the least that any kernel must move, so a score of 1 is the rate at which this GPU copies.
#include <cuda_bf16.h>

#include <algorithm>
#include <stdexcept>
#include <tuner/v1/task.hpp>

namespace {

constexpr int threads = 256;

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// A warp takes a row.
__global__ void exact_rmsnorm(const __nv_bfloat16* x, const __nv_bfloat16* gain, float* y,
                              int columns) {
  const size_t row = size_t{blockIdx.x} * columns;
  double squares = 0;
  for (int at = threadIdx.x; at < columns; at += 32) {
    const double value = float(x[row + at]);
    squares += value * value;
  }
  for (int gap = 16; gap > 0; gap /= 2) squares += __shfl_xor_sync(~0u, squares, gap);
  const float scale = rsqrt(squares / columns + 1e-6);
  for (int at = threadIdx.x; at < columns; at += 32) {
    y[row + at] = float(x[row + at]) * scale * float(gain[at]);
  }
}

template <int items>
__global__ void copy(const uint4* __restrict__ from, uint4* __restrict__ to, size_t count) {
  const size_t first = size_t{blockIdx.x} * threads * items + threadIdx.x;
  uint4 values[items];
  for (int i = 0; i < items; ++i) values[i] = from[min(first + i * threads, count - 1)];
  for (int i = 0; i < items; ++i) {
    if (first + i * threads < count) to[first + i * threads] = values[i];
  }
}

/// The fastest of several ways to copy.
class Copy : public tuner::Reference {
 public:
  Copy(const void* from, void* to, size_t bytes, tuner::Memo& fastest)
      : from_(static_cast<const uint4*>(from)), to_(static_cast<uint4*>(to)), bytes_(bytes) {
    if (fastest.empty()) {
      float times[ways];
      for (way_ = 0; way_ < ways; ++way_) times[way_] = best_milliseconds();
      fastest = {uint8_t(std::ranges::min_element(times) - times)};
    }
    way_ = fastest.front();
  }

  void enqueue(tuner::Stream stream) override { start(stream); }
  std::string name() const override { return "a copy"; }
  std::string algorithm() const override { return way_ == 0 ? "cudaMemcpyAsync" : "a kernel"; }
  bool computes_outputs() const override { return false; }

 private:
  static constexpr int ways = 4;

  void start(tuner::Stream stream) const {
    const size_t count = bytes_ / sizeof(uint4);
    const auto blocks = [&](int items) {
      return (count + threads * items - 1) / (threads * items);
    };
    if (way_ == 0 || count == 0) {
      require(cudaMemcpyAsync(to_, from_, bytes_, cudaMemcpyDeviceToDevice, stream));
      return;
    }
    if (way_ == 1) copy<1><<<blocks(1), threads, 0, stream>>>(from_, to_, count);
    if (way_ == 2) copy<2><<<blocks(2), threads, 0, stream>>>(from_, to_, count);
    if (way_ == 3) copy<4><<<blocks(4), threads, 0, stream>>>(from_, to_, count);
    require(cudaGetLastError());
  }

  /// A copy before each hides the host's launch time.
  float best_milliseconds() const {
    cudaEvent_t events[2];
    for (cudaEvent_t& event : events) require(cudaEventCreate(&event));
    float times[9];
    for (float& time : times) {
      for (cudaEvent_t event : events) {
        start(nullptr);
        require(cudaEventRecord(event));
      }
      require(cudaEventSynchronize(events[1]));
      require(cudaEventElapsedTime(&time, events[0], events[1]));
    }
    for (cudaEvent_t event : events) require(cudaEventDestroy(event));
    return std::ranges::min(times);
  }

  const uint4* from_;
  uint4* to_;
  size_t bytes_;
  int way_ = 0;
};

struct RmsNormTask : tuner::Task {
  tuner::Problem describe(const tuner::Shape& shape, tuner::DataType type) const override {
    const uint64_t rows = shape["rows"], columns = shape["columns"];
    if (type != tuner::DataType::bf16 || rows < 1 || columns < 1 || rows >> 31 || columns >> 31) {
      throw std::invalid_argument("this task needs dtype bf16, and sizes from 1 to 2^31 - 1");
    }
    return {{{"x", type, rows, columns}, {"gain", type, 1, columns}},
            {{"y", type, rows, columns}},
            4.0 * rows * columns};
  }

  void compute_expected(const tuner::Shape& shape, const tuner::Buffers& buffers,
                        tuner::Stream stream) const override {
    exact_rmsnorm<<<shape["rows"], 32, 0, stream>>>(
        static_cast<const __nv_bfloat16*>(buffers.at("x")),
        static_cast<const __nv_bfloat16*>(buffers.at("gain")), static_cast<float*>(buffers.at("y")),
        shape["columns"]);
    require(cudaGetLastError());
  }

  std::unique_ptr<tuner::Reference> make_reference(const tuner::Shape& shape,
                                                   const tuner::Buffers& buffers,
                                                   tuner::Memo& memo) const override {
    return std::make_unique<Copy>(buffers.at("x"), buffers.at("y"),
                                  shape["rows"] * shape["columns"] * sizeof(__nv_bfloat16), memo);
  }
};

}  // namespace

const tuner::Task* tuner_task_v1() {
  static const RmsNormTask task;
  return &task;
}
