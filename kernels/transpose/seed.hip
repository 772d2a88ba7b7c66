// Transposes a matrix of fp32 through tiles in LDS, so that loads and stores both run along rows.
//
// Knobs:
//   ROWS     rows of threads in a block; each thread moves 32 / ROWS elements
//   PADDING  spare words behind each row of the tile, which spread a column over the banks
#include <tuner/v1/candidate.hpp>
#include <tuner/v1/hip.hpp>

constexpr uint32_t side = 32;

extern "C" __global__ void __launch_bounds__(side* ROWS)
    transpose(const float* __restrict__ x, float* __restrict__ y, uint32_t rows, uint32_t columns) {
  __shared__ float tile[side][side + PADDING];
  const uint32_t top = blockIdx.y * side, left = blockIdx.x * side;
#pragma unroll
  for (uint32_t step = 0; step < side; step += ROWS) {
    const uint32_t row = top + step + threadIdx.y, column = left + threadIdx.x;
    if (row < rows && column < columns)
      tile[step + threadIdx.y][threadIdx.x] = x[row * columns + column];
  }
  __syncthreads();
#pragma unroll
  for (uint32_t step = 0; step < side; step += ROWS) {
    const uint32_t row = top + threadIdx.x, column = left + step + threadIdx.y;
    if (row < rows && column < columns)
      y[column * rows + row] = tile[threadIdx.x][step + threadIdx.y];
  }
}

tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
  const uint32_t rows = shape["rows"], columns = shape["columns"];
  return {.launches = {{.kernel = "transpose",
                        .grid = {(columns + side - 1) / side, (rows + side - 1) / side},
                        .block = {side, ROWS},
                        .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"y"}, tuner::scalar(rows),
                                      tuner::scalar(columns)}}}};
}
