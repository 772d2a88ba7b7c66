// A program that launches kernels in the way that its argument names, and prints what they
// computed.
#include <cooperative_groups.h>
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <tuner/v1/hopper.cuh>
#include <vector>

#include "jumps.cu"

constexpr int count = 4096;

__device__ int visits;
__managed__ int managed_total;
__constant__ int factors[4];

/// A second run, or data of its own, would show in the result.
extern "C" __global__ void in_place(int* data) {
  static int launches;
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  data[at] = data[at] * factors[at % 4] + 1;
  atomicAdd(&visits, 1);
  if (at == 0) managed_total += ++launches;
}

extern "C" __global__ void add(int* data, int amount) {
  data[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

extern "C" __global__ void cooperative(int* data) {
  const int mine = data[blockIdx.x];
  cooperative_groups::this_grid().sync();
  data[gridDim.x - 1 - blockIdx.x] = mine;
}

extern "C" __global__ void __cluster_dims__(2) clustered(int* data) {
#ifdef __clang__  // The linter, for which the toolkit declares no clusters.
  data[blockIdx.x] = 0;
#else
  __shared__ int offered;
  const auto cluster = cooperative_groups::this_cluster();
  offered = data[blockIdx.x];
  cluster.sync();
  data[blockIdx.x] = *cluster.map_shared_rank(&offered, cluster.block_rank() ^ 1);
  cluster.sync();
#endif
}

extern "C" __global__ void many_blocks(int* data) {
  if (threadIdx.x == 0) atomicAdd(data + (blockIdx.x + blockIdx.y * 7 + blockIdx.z) % count, 1);
}

__device__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) __nanosleep(200);
}

extern "C" __global__ void steady(int* data, int cycles) {
  spin(cycles);
  ++data[blockIdx.x];
}

extern "C" __global__ void awaits_host(const volatile int* flag, int* data) {
  for (int nap = 0; nap < 20000 && *flag == 0; ++nap) __nanosleep(1000000);
  data[0] = *flag;
}

/// All its registers are live at the barrier, and are all that a full SM leaves it.
extern "C" __global__ void __maxnreg__(32) crowded(volatile int* data) {
  int kept[40];
#pragma unroll
  for (int index = 0; index < 40; ++index) kept[index] = data[index + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int index = 0; index < 40; ++index) {
    data[2048 + index] = kept[39 - index] * 0 + index + (kept[index] < 0);
  }
}

/// Warp 1 of block 2 keeps its block from a barrier. It gives up, so that a test cannot wedge the
/// GPU.
extern "C" __global__ void stuck(int* data, int* wild) {
  // tuner phase: dawdle
  if (blockIdx.x == 2 && threadIdx.x / 32 == 1) {
#pragma unroll 1
    for (int nap = 0; nap < (wild != nullptr ? 10 : 20000); ++nap) __nanosleep(1000000);
    *wild = 1;
  }
  // tuner phase:
  __syncthreads();
  ++data[blockIdx.x * blockDim.x + threadIdx.x];
}

extern "C" __global__ void accesses(const int* data, const int* order, long long* out) {
  const int* row = data + 3 * threadIdx.x;
  long long sum = __ldg(row) + __ldg(row + 500);
  if (threadIdx.x % 4 == 1) sum += data[order[threadIdx.x] * 2];
  out[threadIdx.x] = sum;
}

extern "C" __global__ void copies(const __grid_constant__ CUtensorMap given,
                                  const CUtensorMap* stored, int* data) {
  using namespace tuner::hopper;
  __shared__ alignas(128) int tiles[3][8 * 16];
  __shared__ MBarrier landed;
  landed.init(1);
  fence_async_proxy();
  landed.arrive_expecting(sizeof(tiles));
  tma_load_4d(tiles[0], given, landed, 16, 8, 1, 0);
  tma_load_4d(tiles[1], *stored, landed, 32, 0, 0, 1);
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 512, [%2];" ::
          "r"(shared_address(tiles[2])),
      "l"(data + 256), "r"(shared_address(&landed))
      : "memory");
  landed.wait(0);
  data[0] = tiles[0][0] + tiles[1][0] + tiles[2][0];
}

extern "C" __global__ void primary(int* data) {
#ifndef __clang__
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  spin(400000);
  ++data[blockIdx.x];
}

extern "C" __global__ void dependent(int* data) {
  spin(20000);
#ifndef __clang__
  cudaGridDependencySynchronize();
#endif
  data[blockIdx.x] *= 3;
}

namespace {

template <class Function>
Function* driver_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}
#define DRIVER(name) driver_function<decltype(name)>(#name)

int* numbers() {
  std::vector<int> values(count);
  for (int at = 0; at < count; ++at) values[at] = at;
  int* data = nullptr;
  cudaMalloc(&data, sizeof(int) * count);
  cudaMemcpy(data, values.data(), sizeof(int) * count, cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  return data;
}

void print(const int* data) {
  std::vector<unsigned> values(count);
  cudaDeviceSynchronize();
  cudaMemcpy(values.data(), data, sizeof(int) * count, cudaMemcpyDeviceToHost);
  unsigned hash = 0;
  for (const unsigned value : values) hash = hash * 31 + value;
  const cudaError_t status = cudaGetLastError();
  std::fprintf(stdout, "%u %s\n", hash, cudaGetErrorName(status));
  if (status != cudaSuccess) std::exit(1);
}

void print_module_data() {
  int seen = 0;
  cudaMemcpyFromSymbol(&seen, visits, sizeof(seen));
  std::fprintf(stdout, "%d %d\n", seen, managed_total);
}

void module_data() {
  int* data = numbers();
  for (int round = 0; round < 12; ++round) {
    const int values[4] = {2, 3, round, 7};
    cudaMemcpyToSymbolAsync(factors, values, sizeof(values));
    in_place<<<count / 128, 128>>>(data);
  }
  print(data);
  print_module_data();
}

void threads() {
  std::vector<int*> parts;
  std::vector<std::thread> workers;
  workers.reserve(4);
  for (int worker = 0; worker < 4; ++worker) {
    workers.emplace_back([data = parts.emplace_back(numbers()), worker] {
      cudaStream_t stream = cudaStreamPerThread;
      if (worker % 2 == 0) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      for (int round = 0; round < 20; ++round) {
        add<<<count / 64, 64, 0, stream>>>(data, worker + round);
      }
      cudaStreamSynchronize(stream);
    });
  }
  for (std::thread& worker : workers) worker.join();
  for (const int* data : parts) print(data);
}

void groups() {
  int* data = numbers();
  void* arguments[] = {&data};
  cudaLaunchCooperativeKernel(cooperative, 128, 64, arguments);
  clustered<<<64, 1>>>(data);
  print(data);
}

void graph() {
  int* data = numbers();
  int* values = numbers();
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaGraph_t captured = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMemcpyToSymbolAsync(factors, values + 5, sizeof(factors), 0, cudaMemcpyDeviceToDevice,
                          stream);
  in_place<<<count / 128, 128, 0, stream>>>(data);
  cudaStreamEndCapture(stream, &captured);

  cudaGraph_t outer = nullptr;
  cudaGraphNode_t child = nullptr;
  cudaGraphNode_t last = nullptr;
  int amount = 1;
  void* arguments[] = {&data, &amount};
  const cudaKernelNodeParams node{
      reinterpret_cast<void*>(add), count / 64, 64, 0, arguments, nullptr};
  cudaGraphCreate(&outer, 0);
  cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, captured);
  cudaGraphAddKernelNode(&last, outer, &child, 1, &node);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, outer);
  amount = 1000;
  cudaGraphExecKernelNodeSetParams(executable, last, &node);
  cudaGraphDestroy(outer);
  cudaGraphDestroy(captured);
  for (int round = 0; round < 3; ++round) cudaGraphLaunch(executable, stream);
  print(data);
  print_module_data();
}

/// Two modules whose kernels have one name, both from PTX.
void driver() {
  int* data = numbers();
  void* arguments[] = {&data};
  for (const char* operation : {"add", "xor"}) {
    const std::string ptx =
        std::string(
            ".version 7.0\n.target sm_70\n.address_size 64\n"
            ".entry compiled_late(.param .u64 data) { .reg .u64 at; ld.param.u64 at, [data];"
            "red.global.") +
        operation + (operation[0] == 'a' ? ".u32" : ".b32") + " [at], 77; ret; }";
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    DRIVER(cuModuleLoadData)(&module, ptx.c_str());
    DRIVER(cuModuleGetFunction)(&function, module, "compiled_late");
    DRIVER(cuLaunchKernel)(function, 1, 1, 1, 3, 1, 1, 0, nullptr, arguments, nullptr);
    print(data);
    DRIVER(cuModuleUnload)(module);
  }
}

void jumps() {
  const std::vector<std::function<void(int*)>> launches{
      [](int* data) { calls<<<1, 32>>>(data + 9, reinterpret_cast<float*>(data + 100)); },
      [](int* data) { recursion<<<1, 32>>>(data + 9); },
      [](int* data) { add<<<1, 1>>>(data + 20, -25), prints<<<1, 32>>>(data + 10); },
      [](int* data) { tables<<<1, 1>>>(data + 3, 5); },
      [](int* data) { pointers<<<1, 32>>>(data); },
      [](int* data) { virtuals<<<1, 2>>>(data, reinterpret_cast<Shape**>(numbers())); },
      [](int* data) { long_loop<<<1, 64>>>(reinterpret_cast<float*>(data), 3); }};
  for (const auto& launch : launches) {
    int* data = numbers();
    launch(data);
    print(data);
  }
}

void memory() {
  int* data = numbers();
  int* out = numbers();
  std::fprintf(stderr, "data=%llu;\n", reinterpret_cast<unsigned long long>(data));
  accesses<<<1, 32>>>(data, data + 7, reinterpret_cast<long long*>(out));
  CUtensorMap map{};
  const cuuint64_t extents[] = {64, 16, 2, 2};
  const cuuint64_t strides[] = {256, 4096, 8192};
  const cuuint32_t box[] = {16, 8, 1, 1};
  const cuuint32_t steps[] = {1, 1, 1, 1};
  DRIVER(cuTensorMapEncodeTiled)(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 4, data, extents, strides,
                                 box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                 CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                 CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  auto* stored = reinterpret_cast<CUtensorMap*>(numbers());
  cudaMemcpy(stored, &map, sizeof(map), cudaMemcpyHostToDevice);
  copies<<<1, 1>>>(map, stored, data);
  print(data);
  print(out);
}

void host_in_the_loop() {
  int* data = numbers();
  int* flag = nullptr;
  cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped);
  *flag = 0;
  awaits_host<<<1, 1>>>(flag, data);
  *static_cast<volatile int*>(flag) = 5;
  print(data);
}

void overlap(bool in_graph) {
  int* data = numbers();
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{64, 32, 0, stream, &early, 1};
  const auto launch_both = [&] {
    primary<<<64, 32, 0, stream>>>(data);
    cudaLaunchKernelEx(&config, dependent, data);
  };
  cudaGraphExec_t executable = nullptr;
  if (in_graph) {
    cudaGraph_t captured = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch_both();
    cudaStreamEndCapture(stream, &captured);
    cudaGraphInstantiate(&executable, captured);
  }
  for (int round = 0; round < 50; ++round) {
    in_graph ? static_cast<void>(cudaGraphLaunch(executable, stream)) : launch_both();
    cudaStreamSynchronize(stream);
  }
  print(data);
}

void launch_once(const std::function<void(int*)>& launch) {
  int* data = numbers();
  launch(data);
  print(data);
}

}  // namespace

int main(int argument_count, char** arguments) {
  const std::map<std::string, std::function<void()>> ways{
      {"module_data", module_data},
      {"threads", threads},
      {"groups", groups},
      {"graph", graph},
      {"driver", driver},
      {"jumps", jumps},
      {"overlap", [] { overlap(false); }},
      {"overlap_in_graph", [] { overlap(true); }},
      {"memory", memory},
      {"host_in_the_loop", host_in_the_loop},
      {"reset", [] { groups(), cudaDeviceReset(), groups(); }},
      {"many_blocks",
       [] { launch_once([](int* data) { many_blocks<<<dim3(1000, 100, 10), 64>>>(data); }); }},
      {"crowded", [] { launch_once([](int* data) { crowded<<<20000, 256>>>(data); }); }},
      {"hang", [] { launch_once([](int* data) { stuck<<<4, 128>>>(data, nullptr); }); }},
      {"fault",
       [] { launch_once([](int* data) { stuck<<<4, 128>>>(data, data + (1LL << 42)); }); }},
      {"steady", [] {
         launch_once([](int* data) {
           for (int round = 0; round < 21; ++round) steady<<<200, 1>>>(data, 400000);
         });
       }}};
  for (int index = 1; index < argument_count; ++index) ways.at(arguments[index])();
}
