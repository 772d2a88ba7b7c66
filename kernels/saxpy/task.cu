// z = 2 x + y in fp32: the smallest complete plug-in. The oracle works in fp64, and the kernel to
// beat is a grid-stride loop.
#include <stdexcept>
#include <tuner/v1/task.hpp>

namespace {

template <class Number>
__global__ void grid_stride_saxpy(const float* x, const float* y, float* z, int64_t count) {
  for (int64_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
       at += gridDim.x * blockDim.x) {
    z[at] = Number{2} * x[at] + y[at];
  }
}

template <class Number>
void launch(const tuner::Buffers& buffers, int64_t count, tuner::Stream stream) {
  const auto tensor = [&](const char* name) { return static_cast<float*>(buffers.at(name)); };
  grid_stride_saxpy<Number><<<4096, 256, 0, stream>>>(tensor("x"), tensor("y"), tensor("z"), count);
  if (const cudaError_t error = cudaGetLastError()) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
}

struct GridStrideLoop : tuner::Reference {
  tuner::Buffers buffers;
  int64_t count;

  GridStrideLoop(tuner::Buffers all, int64_t count) : buffers(std::move(all)), count(count) {}
  void enqueue(tuner::Stream stream) override { launch<float>(buffers, count, stream); }
  std::string name() const override { return "plain CUDA"; }
};

struct SaxpyTask : tuner::Task {
  tuner::Problem describe(const tuner::Shape& shape, tuner::DataType type) const override {
    if (type != tuner::DataType::fp32 || shape["count"] < 1) {
      throw std::invalid_argument("this task needs dtype fp32 and a count of 1 or more");
    }
    const uint64_t count = shape["count"];
    const auto vector = [&](const char* name) { return tuner::Tensor{name, type, 1, count}; };
    return {{vector("x"), vector("y")}, {vector("z")}, 2.0 * count};
  }

  void compute_expected(const tuner::Shape& shape, const tuner::Buffers& buffers,
                        tuner::Stream stream) const override {
    launch<double>(buffers, shape["count"], stream);
  }

  std::unique_ptr<tuner::Reference> make_reference(const tuner::Shape& shape,
                                                   const tuner::Buffers& buffers,
                                                   tuner::Memo&) const override {
    return std::make_unique<GridStrideLoop>(buffers, shape["count"]);
  }
};

}  // namespace

const tuner::Task* tuner_task_v1() {
  static const SaxpyTask task;
  return &task;
}
