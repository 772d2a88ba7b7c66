// Kernels of 10,000 blocks. With a cubin of this file as its argument, it launches those in the
// cubin.
#include <cstdio>
#include <string>
#include <vector>

__device__ int index_in_grid() {
  return ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * blockDim.x +
         threadIdx.x;
}

__device__ __noinline__ int triple(int value) { return value * 3 + threadIdx.x; }
__device__ __noinline__ int square(int value) { return value * value; }

extern "C" __global__ void calls(int* data) {
  int& own = data[index_in_grid()];
  own = (own % 3 == 0 ? triple : square)(own) + int(1000.0 / (own % 7 + 1));
}

#define CASE(n)                                 \
  case n:                                       \
    own = own * ((n) + 3);                      \
    if ((n) % 2 == 0) own = own ^ (own >> (n)); \
    break
extern "C" __global__ void tables(int* data) {
  volatile int& own = data[index_in_grid()];
  switch (own % 13) {
    CASE(0);
    CASE(1);
    CASE(2);
    CASE(3);
    CASE(4);
    CASE(5);
    CASE(6);
    CASE(7);
    CASE(8);
    CASE(9);
    CASE(10);
    CASE(11);
    default:
      return;
  }
  own = own + 1;
}

extern "C" __global__ void straggler(int* data) {
  __shared__ int shared[128];
  int value = data[index_in_grid()];
  const int turns = index_in_grid() / 128 == 4001 ? 20000 : 8;
  for (int turn = 0; turn < turns; ++turn) {
    shared[threadIdx.x] = value;
    __syncthreads();
    value += shared[threadIdx.x ^ 33];
    __syncthreads();
  }
  data[index_in_grid()] = value;
}

extern "C" __global__ void calls_library(int* data) {
  if (index_in_grid() % 300000 == 0) free(malloc(16));
  if (index_in_grid() == 777) std::printf("%d\n", data[777]);
  data[index_in_grid()] += 1;
}

extern "C" __global__ void tiles(int* data) {
#pragma unroll 1
  for (int tile = blockIdx.x; tile < 300; tile += gridDim.x) {
    static_cast<volatile int*>(data)[index_in_grid()] = tile;
  }
}

int main(int count, char** words) {
  cudaLibrary_t library = nullptr;
  if (count > 1 && cudaLibraryLoadFromFile(&library, words[1], {}, {}, 0, {}, {}, 0)) return 1;
  std::vector<int> values(10000 * 128);
  const size_t bytes = values.size() * sizeof(int);
  int* data = nullptr;
  cudaMalloc(&data, bytes);
  for (auto [name, own] : {std::pair("calls", &calls),
                           {"tables", tables},
                           {"straggler", straggler},
                           {"calls_library", calls_library},
                           {"tiles", tiles}}) {
    for (size_t at = 0; at < values.size(); ++at) values[at] = at * 7 % 1009;
    cudaMemcpy(data, values.data(), bytes, cudaMemcpyHostToDevice);
    cudaKernel_t loaded = nullptr;
    if (library != nullptr) cudaLibraryGetKernel(&loaded, library, name);
    void* arguments[] = {&data};
    if (cudaLaunchKernel(
            loaded != nullptr ? static_cast<void*>(loaded) : reinterpret_cast<void*>(own),
            dim3(100, 20, 5), 128, arguments) ||
        cudaMemcpy(values.data(), data, bytes, cudaMemcpyDeviceToHost)) {
      return 1;
    }
    std::printf("%zx\n", std::hash<std::string>()({reinterpret_cast<char*>(values.data()), bytes}));
  }
}
