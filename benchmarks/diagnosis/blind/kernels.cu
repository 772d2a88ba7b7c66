// Launches or times the CUDA cases of the blind set.
//
//   nvcc -arch=sm_90a -O3 -lineinfo -std=c++17 kernels.cu -o kernels
//   ./kernels launch COUNT KERNEL...
//   ./kernels time KERNEL...
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "device.cuh"

__device__ __forceinline__ float uniform(unsigned index, unsigned seed) {
  unsigned bits = index + (seed * 0x9e3779b9U);
  bits = (bits ^ (bits >> 16)) * 0x7feb352dU;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
  return ((bits ^ (bits >> 16)) >> 8) * 0x1p-24f;
}

template <typename T>
__global__ void set_up_random(T* data, int count, float low, float high, unsigned seed) {
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
    data[i] = static_cast<T>(low + ((high - low) * uniform(i, seed)));
  }
}

__global__ void set_up_padding(int* ids, int length, int most) {
  int* bag = ids + (thread_index() * length);
  for (int j = length - (int)(most * uniform(thread_index(), 99)); j < length; ++j) {
    bag[j] = -1;
  }
}

namespace {

constexpr int mebi = 1 << 20;

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(status));
  }
}

using Launch = std::function<void()>;

// The per-thread stream is used because the legacy default stream cannot be captured in a graph.
template <typename... Parameters, typename... Arguments>
Launch launcher(void (*kernel)(Parameters...), dim3 grid, dim3 block, int shared,
                Arguments... arguments) {
  return [=] {
    kernel<<<grid, block, shared, cudaStreamPerThread>>>((Parameters)arguments...);
    check(cudaGetLastError());
  };
}

// The buffers and launches of one case. A sound case has only a first launch.
struct Case {
  Launch first;
  Launch second;
  std::function<std::vector<float>(const Launch&)> result_of;
  std::vector<std::shared_ptr<void>> buffers;

  template <typename T>
  T* allocate(int count) {
    void* data = nullptr;
    check(cudaMalloc(&data, count * sizeof(T)));
    buffers.emplace_back(data, [](void* buffer) { cudaFree(buffer); });
    check(cudaMemsetAsync(data, 0, count * sizeof(T), cudaStreamPerThread));
    return static_cast<T*>(data);
  }

  template <typename T = float>
  T* input(int count, float low = -1.0f, float high = 1.0f) {
    T* data = allocate<T>(count);
    launcher(set_up_random<T>, 1024, 256, 0, data, count, low, high, buffers.size())();
    return data;
  }

  template <typename T = float>
  T* output(int count) {
    T* data = allocate<T>(count);
    result_of = [=](const Launch& launch) {
      // Some kernels accumulate, and none should be credited with the other form's output.
      check(cudaMemsetAsync(data, 0, count * sizeof(T), cudaStreamPerThread));
      launch();
      check(cudaStreamSynchronize(cudaStreamPerThread));
      std::vector<T> host(count);
      check(cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
      return std::vector<float>(host.begin(), host.end());
    };
    return data;
  }

  template <typename Kernel, typename... Arguments>
  void pair(Kernel planted, Kernel repaired, dim3 grid, dim3 block, Arguments... arguments) {
    first = launcher(planted, grid, block, 0, arguments...);
    second = launcher(repaired, grid, block, 0, arguments...);
  }
};

void heat_step(Case& c) {
  constexpr int side = 4096;
  c.pair(heat_step_planted, heat_step_repaired, dim3(side / 32, side / 8), dim3(32, 8),
         c.input(side * side), c.output(side * side), side);
}

void image_add(Case& c) {
  constexpr int bytes = 64 * mebi;
  const auto* a = c.input<uint8_t>(bytes, 0, 255);
  const auto* b = c.input<uint8_t>(bytes, 0, 128);
  c.pair(image_add_planted, image_add_repaired, 8192, 256, a, b, c.output<uint8_t>(bytes), bytes);
}

void pair_distance(Case& c) {
  constexpr int points = 2048;
  constexpr int features = 128;
  const float* a = c.input(points * features);
  const float* b = c.input(points * features);
  c.pair(pair_distance_planted, pair_distance_repaired, dim3(points / 32, points / 32), dim3(32, 8),
         a, b, c.output(points * points), points, features);
}

void grad_norm(Case& c) {
  constexpr int count = 16 * mebi;
  c.pair(grad_norm_planted, grad_norm_repaired, count / 4 / 512, 512, c.input(count), c.output(1));
}

void embedding_bag(Case& c) {
  constexpr int rows = 2 * mebi;
  constexpr int bags = 6144;
  constexpr int length = 192;
  const float* table = c.input(rows * warp_lanes);
  int* ids = c.input<int>(bags * length, 0, rows - 1);
  launcher(set_up_padding, bags / 256, 256, 0, ids, length, 16)();
  c.pair(embedding_bag_planted, embedding_bag_repaired, bags * warp_lanes / 128, 128, table, ids,
         c.output(bags * warp_lanes), length);
}

void causal_conv(Case& c) {
  constexpr int channels = 4096;
  constexpr int steps = 4096;
  const float* in = c.input(steps * channels);
  const float* filter = c.input(filter_taps * channels);
  c.pair(causal_conv_planted, causal_conv_repaired, dim3(channels / 256, steps / chunk_steps), 256,
         in, filter, c.output(steps * channels), channels, filter_taps);
}

void gelu(Case& c) {
  constexpr int count = 32 * mebi;
  c.pair(gelu_planted, gelu_repaired, count / 8 / 256, 256, c.input<__half>(count, -3, 3),
         c.output<__half>(count));
}

Extent extent(unsigned size) {
  unsigned shift = 0;
  while ((2U << shift) < size) {
    ++shift;
  }
  const auto multiplier = (unsigned)(((uint64_t{1} << (32 + shift)) + size - 1) / size);
  return Extent{size, multiplier, shift};  // NOLINT(modernize-use-designated-initializers): C++17.
}

void upsample_volumes(Case& c) {
  constexpr int count = 64 * 48 * 96 * 96;
  c.pair(upsample_planted, upsample_repaired, count / voxels_per_thread / 256, 256,
         c.input(count / 8), c.output(count), extent(48), extent(96), extent(96));
}

void site_energy(Case& c) {
  constexpr int atom_count = mebi;
  const float* atoms = c.input(4 * atom_count);
  const float* field = c.input(4 * source_count);
  c.pair(site_energy_planted, site_energy_repaired, atom_count / source_count, source_count, atoms,
         field, c.output(atom_count));
}

void row_cumsum(Case& c) {
  constexpr int rows = 4096;
  constexpr int count = rows * scan_threads * 4;
  c.pair(row_cumsum_planted, row_cumsum_repaired, rows, scan_threads, c.input(count),
         c.output(count));
}

void router_logits(Case& c) {
  constexpr int token_count = 8192;
  const float* tokens = c.input(token_count * router_threads * 4);
  const float* gates = c.input(expert_count * router_threads * 4);
  c.pair(router_logits_planted, router_logits_repaired, token_count, router_threads, tokens, gates,
         c.output(token_count * expert_count));
}

void rms_norm(Case& c) {
  constexpr int rows = 16384;
  constexpr int columns = 1024;
  constexpr int longest_row_bytes = 32768 * 4;
  const float* in = c.input(rows * columns);
  const float* gain = c.input(columns, 0.5f, 1.5f);
  float* out = c.output(rows * columns);
  check(cudaFuncSetAttribute(rms_norm_planted, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             longest_row_bytes));
  c.first = launcher(rms_norm_planted, rows, 256, longest_row_bytes, in, gain, out, columns / 4);
  c.second = launcher(rms_norm_repaired, rows, 256, columns * 4, in, gain, out, columns / 4);
}

void rnn_rollout(Case& c) {
  constexpr int sequences = 128;
  constexpr int steps = 512;
  // Small weights make the recurrence contract, so that rounding differences die out.
  const float* weights = c.input(hidden_units * hidden_units, -0.07f, 0.07f);
  const float* drive = c.input(sequences * hidden_units);
  c.pair(rnn_rollout_planted, rnn_rollout_repaired, sequences, hidden_units, weights, drive,
         c.output(sequences * steps * hidden_units), steps);
}

void vector_search(Case& c) {
  const float* database = c.input(database_rows * row_vectors * 4);
  const float* queries = c.input(query_count * row_vectors * 4);
  c.pair(vector_search_planted, vector_search_repaired,
         query_count * group_count * warp_lanes / 256, 256, database, queries,
         c.output(query_count * database_rows));
}

void triad(Case& c) {
  constexpr int count = 32 * mebi;
  const float* a = c.input(count);
  const float* b = c.input(count);
  c.first = launcher(triad_sound, count / 4 / 256, 256, 0, a, b, c.output(count), 3.0f);
}

void power_series(Case& c) {
  constexpr int count = 16 * mebi;
  Series series{};
  for (int k = 0; k < series_terms; ++k) {
    series.coefficients[k] = 1.0f / (series_terms - k);
  }
  c.first = launcher(power_series_sound, count / points_per_thread / 256, 256, 0, c.input(count),
                     c.output(count), series);
}

// Fills in the case that the kernel belongs to, and returns the kernel's launch.
Launch prepare(const std::string& kernel, Case& c) {
  const std::map<std::string, void (*)(Case&)> cases = {
      {"heat_step", heat_step},
      {"image_add", image_add},
      {"pair_distance", pair_distance},
      {"grad_norm", grad_norm},
      {"embedding_bag", embedding_bag},
      {"causal_conv", causal_conv},
      {"gelu", gelu},
      {"upsample", upsample_volumes},
      {"site_energy", site_energy},
      {"row_cumsum", row_cumsum},
      {"router_logits", router_logits},
      {"rms_norm", rms_norm},
      {"rnn_rollout", rnn_rollout},
      {"vector_search", vector_search},
      {"triad", triad},
      {"power_series", power_series},
  };
  const auto found = cases.find(kernel.substr(0, kernel.rfind('_')));
  if (found != cases.end()) {
    found->second(c);
    check(cudaStreamSynchronize(cudaStreamPerThread));
    if (kernel == found->first + (c.second ? "_planted" : "_sound")) {
      return c.first;
    }
    if (c.second && kernel == found->first + "_repaired") {
      return c.second;
    }
  }
  throw std::runtime_error("no such kernel");
}

void repeat(const Launch& launch, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    launch();
  }
}

float microseconds(const Launch& launch) {
  constexpr int burst_length = 20;
  constexpr int bursts = 9;
  // The first launch loads the kernel, which should not happen during a capture.
  launch();
  check(cudaStreamSynchronize(cudaStreamPerThread));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t burst = nullptr;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
  repeat(launch, burst_length);
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check(cudaGraphInstantiate(&burst, graph, 0));
  std::vector<cudaEvent_t> events(bursts + 1);
  for (cudaEvent_t& event : events) {
    check(cudaEventCreate(&event));
  }
  // The burst before the first event warms up, and lets the host run ahead of the device.
  for (cudaEvent_t event : events) {
    check(cudaGraphLaunch(burst, cudaStreamPerThread));
    check(cudaEventRecord(event, cudaStreamPerThread));
  }
  check(cudaStreamSynchronize(cudaStreamPerThread));
  std::vector<float> milliseconds(bursts);
  for (int i = 0; i < bursts; ++i) {
    check(cudaEventElapsedTime(&milliseconds[i], events[i], events[i + 1]));
  }
  for (cudaEvent_t event : events) {
    check(cudaEventDestroy(event));
  }
  check(cudaGraphExecDestroy(burst));
  check(cudaGraphDestroy(graph));
  std::sort(milliseconds.begin(), milliseconds.end());  // NOLINT(modernize-use-ranges): C++17.
  return milliseconds[bursts / 2] * 1000.0f / burst_length;
}

void compare_forms(const std::string& kernel, const Case& c) {
  const std::vector<float> planted = c.result_of(c.first);
  const std::vector<float> repaired = c.result_of(c.second);
  size_t different = 0;
  bool written = false;
  for (size_t i = 0; i < planted.size(); ++i) {
    const bool close = std::fabs(planted[i] - repaired[i]) <= 2e-3f * (1 + std::fabs(repaired[i]));
    different += close ? 0 : 1;
    written = written || repaired[i] != 0.0f;
  }
  if (different > 0) {
    std::cerr << kernel << ": planted and repaired outputs differ in " << different << " of "
              << planted.size() << " values\n";
  } else if (!written) {
    std::cerr << kernel << ": the outputs are all zero\n";
  }
}

// Returns the exit status, which is 1 if the action failed for any kernel.
template <typename Action>
int for_each_kernel(char** begin, char** end, Action action) {
  int status = 0;
  for (const std::string& kernel : std::vector<std::string>(begin, end)) {
    try {
      Case c;
      const Launch launch = prepare(kernel, c);
      action(kernel, c, launch);
      check(cudaStreamSynchronize(cudaStreamPerThread));
    } catch (const std::exception& error) {
      std::cerr << kernel << ": " << error.what() << '\n';
      status = 1;
      // A faulting kernel poisons its context, so the next case needs a new one.
      if (cudaDeviceSynchronize() != cudaSuccess) {
        cudaDeviceReset();
      }
      cudaGetLastError();
    }
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  const int64_t count = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
  if (mode == "launch" && count > 0) {
    return for_each_kernel(
        argv + 3, argv + argc,
        [=](const std::string&, const Case&, const Launch& launch) { repeat(launch, count); });
  }
  if (mode == "time") {
    const char* separator = "";
    std::cout << '{';
    const int status = for_each_kernel(
        argv + 2, argv + argc, [&](const std::string& kernel, const Case& c, const Launch& launch) {
          const float time = microseconds(launch);
          std::cout << separator << '"' << kernel << "\": " << time;
          separator = ", ";
          if (c.second) {
            compare_forms(kernel, c);
          }
        });
    std::cout << "}\n";
    return status;
  }
  std::cerr << "usage: kernels launch COUNT KERNEL... | kernels time KERNEL...\n";
  return 2;
}
