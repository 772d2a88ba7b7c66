// y is x transposed. The oracle gathers each element, and the kernel to beat scatters it.
#include <stdexcept>
#include <tuner/v1/hip.hpp>
#include <tuner/v1/task.hpp>

namespace {

constexpr uint32_t threads = 256;

__global__ void gather(const float* x, float* y, uint32_t rows, uint32_t columns) {
  const uint32_t row = blockIdx.x * threads + threadIdx.x, column = blockIdx.y;
  if (row < rows) y[column * rows + row] = x[row * columns + column];
}

__global__ void scatter(const float* x, float* y, uint32_t rows, uint32_t columns) {
  const uint32_t column = blockIdx.x * threads + threadIdx.x, row = blockIdx.y;
  if (column < columns) y[column * rows + row] = x[row * columns + column];
}

struct Matrices : tuner::Reference {
  const float* x;
  float* y;
  uint32_t rows, columns;

  Matrices(const tuner::Shape& shape, const tuner::Buffers& buffers)
      : x(static_cast<float*>(buffers.at("x"))),
        y(static_cast<float*>(buffers.at("y"))),
        rows(shape["rows"]),
        columns(shape["columns"]) {}

  void launch(decltype(&gather) kernel, uint32_t along, uint32_t across, tuner::Stream stream) {
    const dim3 grid((along + threads - 1) / threads, across);
    kernel<<<grid, threads, 0, reinterpret_cast<hipStream_t>(stream)>>>(x, y, rows, columns);
    if (const hipError_t error = hipGetLastError()) {
      throw std::runtime_error(hipGetErrorString(error));
    }
  }

  void enqueue(tuner::Stream stream) override { launch(scatter, columns, rows, stream); }
  std::string name() const override { return "plain HIP"; }
};

struct TransposeTask : tuner::Task {
  tuner::Problem describe(const tuner::Shape& shape, tuner::DataType type) const override {
    const uint64_t rows = shape["rows"], columns = shape["columns"];
    if (type != tuner::DataType::fp32 || rows - 1 >= 32768 || columns - 1 >= 32768) {
      throw std::invalid_argument("this task needs dtype fp32, and sides from 1 to 32768");
    }
    return {{{"x", type, rows, columns}}, {{"y", type, columns, rows}}};
  }

  void compute_expected(const tuner::Shape& shape, const tuner::Buffers& buffers,
                        tuner::Stream stream) const override {
    Matrices matrices(shape, buffers);
    matrices.launch(gather, matrices.rows, matrices.columns, stream);
  }

  std::unique_ptr<tuner::Reference> make_reference(const tuner::Shape& shape,
                                                   const tuner::Buffers& buffers,
                                                   tuner::Memo&) const override {
    return std::make_unique<Matrices>(shape, buffers);
  }
};

}  // namespace

const tuner::Task* tuner_task_v1() {
  static const TransposeTask task;
  return &task;
}
