// The plug-in of the task rms_norm: its tensors, the right answer, and the kernel to beat.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <stdexcept>
#include <tuner/v1/task.hpp>

#include "original.cuh"

namespace plugin {

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// SplitMix64.
__device__ inline uint64_t random_bits(uint64_t seed, uint64_t at) {
  uint64_t bits = seed + at * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// CHECK: each tensor's rows and their length. One that is updated in place, or written only in part,
// is in both lists.
tuner::Problem problem_of(const tuner::Shape& shape) {
  [[maybe_unused]] const auto rows = static_cast<int>(shape["rows"]);
  [[maybe_unused]] const auto columns = static_cast<int>(shape["columns"]);
  return {.inputs = {{"x", tuner::DataType::fp32, uint64_t(shape["rows"]), uint64_t(shape["columns"])}},
          .outputs = {{"y", tuner::DataType::fp32, uint64_t(shape["rows"]), uint64_t(shape["columns"])}},
          // No kernel may be faster than these allow. Without `least_bytes`, every tensor counts whole.
          .operations = 0,
          .least_bytes = 0};
}

// Your file's launch: rms_norm<<<rows, THREADS>>>(x, y, rows, columns)
// seed.cu has it too.
void launch_original(const tuner::Shape& shape, const tuner::Buffers& buffers, tuner::Stream stream) {
  [[maybe_unused]] const auto rows = static_cast<int>(shape["rows"]);
  [[maybe_unused]] const auto columns = static_cast<int>(shape["columns"]);
  ::rms_norm<<<dim3(uint32_t(rows)), dim3(uint32_t(THREADS)), uint32_t(0), stream>>>(
      static_cast<float*>(buffers.at("x")),
      static_cast<float*>(buffers.at("y")),
      static_cast<int>(rows),
      static_cast<int>(columns));
  require(cudaGetLastError());
}

// The kernel to beat. For a library, call it in `enqueue`, and list it in task.yaml.
struct Reference : tuner::Reference {
  tuner::Shape shape;
  tuner::Buffers buffers;

  Reference(tuner::Shape sizes, tuner::Buffers all) : shape(sizes), buffers(all) {}
  void enqueue(tuner::Stream stream) override { launch_original(shape, buffers, stream); }
  std::string name() const override { return "the original"; }
};

template <class Element>
__global__ void widen(const void* from, float* to, uint64_t count) {
  const uint64_t at = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at < count) to[at] = float(static_cast<const Element*>(from)[at]);
}

struct Task : tuner::Task {
  tuner::Problem describe(const tuner::Shape& shape, tuner::DataType) const override {
    return problem_of(shape);
  }

  // The oracle: your kernel, with its real outputs widened to float. Code that sums in double is better.
  void compute_expected(const tuner::Shape& shape, const tuner::Buffers& buffers,
                        tuner::Stream stream) const override {
    const std::vector<tuner::Tensor> outputs = problem_of(shape).outputs;
    tuner::Buffers own = buffers;
    for (const tuner::Tensor& output : outputs) {
      const uint64_t bytes = output.rows * output.row_elements * size_in_bytes(output.type);
      char* memory = nullptr;
      require(cudaMallocAsync(&memory, output.offset_bytes + bytes, stream));
      own[output.name] = memory + output.offset_bytes;
      // An output that is no input starts as the harness's poison.
      const auto before = buffers.find(output.name + ".before");
      const void* start = before == buffers.end() ? buffers.at(output.name) : before->second;
      require(cudaMemcpyAsync(own[output.name], start, bytes, cudaMemcpyDefault, stream));
    }
    launch_original(shape, own, stream);
    for (const tuner::Tensor& output : outputs) {
      const uint64_t count = output.rows * output.row_elements;
      if (is_real(output.type)) {
        const auto kernel = output.type == tuner::DataType::fp32   ? widen<float>
                            : output.type == tuner::DataType::fp16 ? widen<__half>
                                                                   : widen<__nv_bfloat16>;
        kernel<<<(count + 255) / 256, 256, 0, stream>>>(
            own[output.name], static_cast<float*>(buffers.at(output.name)), count);
      } else {
        require(cudaMemcpyAsync(buffers.at(output.name), own[output.name],
                                count * size_in_bytes(output.type), cudaMemcpyDefault, stream));
      }
      require(cudaFreeAsync(static_cast<char*>(own[output.name]) - output.offset_bytes, stream));
    }
  }

  std::unique_ptr<tuner::Reference> make_reference(const tuner::Shape& shape,
                                                   const tuner::Buffers& buffers,
                                                   tuner::Memo&) const override {
    return std::make_unique<Reference>(shape, buffers);
  }
};

}  // namespace plugin

const tuner::Task* tuner_task_v1() {
  static const plugin::Task task;
  return &task;
}
