// A program whose kernels reach their memory in the way that its argument names. It prints what
// they computed.
#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <tuner/v1/hopper.cuh>
#include <vector>

#include "blend.cu"
#include "quantize.cu"

constexpr int count = 1 << 20;
constexpr int lists = 256;

struct Node {
  uintptr_t next;
  int value;
};

/// No search of memory finds a link that has a key.
extern "C" __global__ void chase(const uintptr_t* heads, uintptr_t key, int* sums, int increment) {
  int sum = 0;
  for (uintptr_t link = heads[threadIdx.x]; link != 0;) {
    Node* node = reinterpret_cast<Node*>(link ^ key);  // NOLINT(performance-no-int-to-ptr)
    sum += node->value;
    if (increment != 0) node->value += increment;
    link = node->next;
  }
  sums[threadIdx.x] = sum;
}

__device__ int visits = 7;
__constant__ const int* table;

extern "C" __global__ void __cluster_dims__(2) look_up(const int* on_host, int* data) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  data[at] = data[at] * table[at] + on_host[threadIdx.x];
  atomicAdd(&visits, 1);
}

extern "C" __global__ void scatter_sums(const float* values, float* sums) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&sums[at % 1024], values[at]);
}

extern "C" __global__ void copy_by_map(const CUtensorMap* maps, int which, float* out) {
  __shared__ alignas(128) float tile[32 * 32];
  __shared__ tuner::hopper::MBarrier landed;
  if (threadIdx.x == 0) {
    landed.init(1);
    tuner::hopper::fence_async_proxy();
    landed.arrive_expecting(sizeof(tile));
    tuner::hopper::tma_load_2d(tile, maps[which], landed, 32, 64);
  }
  __syncthreads();
  landed.wait(0);
  out[threadIdx.x] = tile[threadIdx.x];
}

namespace {

template <class T>
T* upload(const std::vector<T>& values) {
  T* data = nullptr;
  cudaMalloc(&data, values.size() * sizeof(T));
  cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyDefault);
  return data;
}

std::vector<float> normal_values() {
  static std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs must agree.
  std::vector<float> values(count);
  for (float& value : values) value = std::normal_distribution<float>()(random);
  return values;
}

void print(const void* data, size_t words) {
  std::vector<uint32_t> values(words);
  const cudaError_t status = cudaMemcpy(values.data(), data, words * 4, cudaMemcpyDefault);
  uint64_t hash = 0;
  for (const uint32_t value : values) hash = hash * 31 + value;
  std::printf("%s %llu\n", cudaGetErrorName(status), static_cast<unsigned long long>(hash));
}

/// Each list has a node in each of four pools.
void linked_lists(uintptr_t key, int increment, int launches) {
  std::vector<uintptr_t> links(lists);
  for (int pool = 0; pool < 4; ++pool) {
    std::vector<Node> nodes(count / 4);
    for (int list = 0; list < lists; ++list) nodes[list * 1000] = {links[list], list * pool + 1};
    const Node* placed = upload(nodes);
    for (int list = 0; list < lists; ++list) {
      links[list] = reinterpret_cast<uintptr_t>(placed + list * 1000) ^ key;
    }
  }
  upload(normal_values());  // No capture should hold this.
  const uintptr_t* heads = upload(links);
  int* sums = upload(std::vector<int>(lists));
  for (int launch = 0; launch < launches; ++launch) {
    chase<<<1, lists>>>(heads, key, sums, increment);
    print(sums, lists);
  }
}

void module_data() {
  const int* factors = upload(std::vector<int>(count, 3));
  cudaMemcpyToSymbol(table, &factors, sizeof(factors));
  int* on_host = nullptr;
  cudaMallocHost(&on_host, 256 * sizeof(int));
  for (int at = 0; at < 256; ++at) on_host[at] = at;
  int* pooled = nullptr;
  cudaMallocAsync(&pooled, count * sizeof(int), nullptr);
  cudaMemset(pooled, 1, count * sizeof(int));
  for (int launch = 0; launch < 2; ++launch) look_up<<<count / 256, 256>>>(on_host, pooled);
  print(pooled, count);
  void* counter = nullptr;
  cudaGetSymbolAddress(&counter, visits);
  print(counter, 1);
}

/// The map lies further into its buffer than the search for pointers looks.
void map_in_memory() {
  decltype(cuTensorMapEncodeTiled)* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", reinterpret_cast<void**>(&encode),
                                   CUDART_VERSION, cudaEnableDefault);
  std::vector<CUtensorMap> maps(2048);
  const cuuint64_t extents[]{1024, 1024}, strides[]{4096};
  const cuuint32_t box[]{32, 32}, steps[]{1, 1};
  encode(&maps.back(), CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, upload(normal_values()), extents,
         strides, box, steps, {}, {}, {}, {});
  float* out = upload(std::vector<float>(1024));
  copy_by_map<<<1, 1024>>>(upload(maps), 2047, out);
  print(out, 1024);
}

void blend_once() {
  float* y = upload(normal_values());
  blend<<<count / 256, 256>>>(upload(normal_values()), y, 0.5f, count);
  print(y, count);
}

void quantize_view() {
  constexpr int some = count / 2;
  int8_t* codes = upload(std::vector<int8_t>(some));
  quantize<<<some / 256, 256>>>(upload(normal_values()) + 1, codes,
                                upload(std::vector<float>(some)), some);
  print(codes, some / 4);
}

}  // namespace

int main(int argument_count, char** arguments) {
  constexpr uintptr_t key = uintptr_t{0x5a} << 56;
  const std::map<std::string, std::function<void()>> ways{
      {"lists", [] { linked_lists(0, 1, 1); }},
      {"hidden_lists", [] { linked_lists(key, 0, 1); }},
      {"hidden_update", [] { linked_lists(key, 1, 1); }},
      {"hidden_updates", [] { linked_lists(key, 1, 2); }},
      {"module_data", module_data},
      {"map_in_memory", map_in_memory},
      {"blend", blend_once},
      {"quantize", quantize_view},
      {"sums", [] {
         scatter_sums<<<count / 256, 256>>>(upload(normal_values()),
                                            upload(std::vector<float>(1024)));
         std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
       }}};
  for (int index = 1; index < argument_count; ++index) ways.at(arguments[index])();
}
