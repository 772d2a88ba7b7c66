// The command line of kernels.cu: it launches, times and compares the kernels of a list of cases.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace driver {

/// A kernel reads random words, and writes words that start as zeros.
using Kernel = void (*)(const float*, float*);

struct Launch {
  Kernel kernel = nullptr;
  dim3 grid;
  dim3 block;
  int shared_bytes = 0;
};

struct Case {
  std::string name;
  int input_words;
  int output_words;
  /// The planted kernel, or the sound one if there is no repair.
  Launch first;
  Launch repaired{};
  /// Such words are compared bit by bit, and the input is random in every bit.
  bool holds_bytes = false;
};

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Floats are uniform in [0, 1). The hash is the finaliser of MurmurHash3.
template <bool raw_bits>
__global__ void fill_randomly(float* words, int count) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned hash = index + 0x9e3779b9U;
  hash = (hash ^ hash >> 16) * 0x85ebca6bU;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
  hash ^= hash >> 16;
  if (index < count) words[index] = raw_bits ? __uint_as_float(hash) : (hash >> 8) * 0x1p-24f;
}

/// Owns the stream and the memory of one case.
class Bench {
 public:
  explicit Bench(const Case& which)
      : output_words_(which.output_words),
        in_(allocate(which.input_words)),
        out_(allocate(which.output_words)) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    stream_.reset(stream);
    const auto fill = which.holds_bytes ? fill_randomly<true> : fill_randomly<false>;
    fill<<<(which.input_words + 255) / 256, 256, 0, stream>>>(in_.get(), which.input_words);
    check(cudaGetLastError());
    for (const Launch& launch : {which.first, which.repaired}) {
      if (launch.shared_bytes == 0) continue;
      check(cudaFuncSetAttribute(launch.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 launch.shared_bytes));
    }
    clear_output();
  }

  void run(const Launch& launch, int count) {
    enqueue(launch, count);
    check(cudaStreamSynchronize(stream_.get()));
  }

  /// A graph leaves no gaps for the host, and the first bursts bring the clocks up.
  double microseconds(const Launch& launch) {
    constexpr int burst = 20, warm_bursts = 3, bursts = 7;
    run(launch, 1);
    cudaGraph_t captured = nullptr;
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeRelaxed));
    enqueue(launch, burst);
    check(cudaStreamEndCapture(stream_.get(), &captured));
    const Owned<CUgraph_st> graph(captured, cudaGraphDestroy);
    cudaGraphExec_t instantiated = nullptr;
    check(cudaGraphInstantiate(&instantiated, captured, 0));
    const Owned<CUgraphExec_st> executable(instantiated, cudaGraphExecDestroy);

    std::vector<Owned<CUevent_st>> marks;
    for (int turn = 0; turn < warm_bursts + bursts; ++turn) {
      check(cudaGraphLaunch(instantiated, stream_.get()));
      cudaEvent_t mark = nullptr;
      check(cudaEventCreate(&mark));
      marks.emplace_back(mark, cudaEventDestroy);
      check(cudaEventRecord(mark, stream_.get()));
    }
    check(cudaStreamSynchronize(stream_.get()));
    float milliseconds[bursts];
    for (int turn = 0; turn < bursts; ++turn) {
      check(cudaEventElapsedTime(&milliseconds[turn], marks[warm_bursts + turn - 1].get(),
                                 marks[warm_bursts + turn].get()));
    }
    std::nth_element(milliseconds, milliseconds + bursts / 2, milliseconds + bursts);
    return milliseconds[bursts / 2] * 1000.0 / burst;
  }

  std::vector<float> result(const Launch& launch) {
    clear_output();
    run(launch, 1);
    std::vector<float> words(output_words_);
    check(cudaMemcpy(words.data(), out_.get(), words.size() * sizeof(float), cudaMemcpyDefault));
    return words;
  }

 private:
  template <typename T>
  using Owned = std::unique_ptr<T, cudaError_t (*)(T*)>;

  static Owned<float> allocate(int words) {
    float* memory = nullptr;
    check(cudaMalloc(&memory, words * sizeof(float)));
    return {memory, [](float* owned) { return cudaFree(owned); }};
  }

  void clear_output() {
    check(cudaMemsetAsync(out_.get(), 0, output_words_ * sizeof(float), stream_.get()));
  }

  void enqueue(const Launch& launch, int count) {
    for (int turn = 0; turn < count; ++turn) {
      launch.kernel<<<launch.grid, launch.block, launch.shared_bytes, stream_.get()>>>(in_.get(),
                                                                                       out_.get());
      check(cudaGetLastError());
    }
  }

  int output_words_;
  Owned<float> in_;
  Owned<float> out_;
  Owned<CUstream_st> stream_{nullptr, cudaStreamDestroy};
};

/// A repair may change the order or the precision of the arithmetic, so floats need only be close.
inline void compare(const Case& which, Bench& bench) {
  const std::vector<float> planted = bench.result(which.first);
  const std::vector<float> repaired = bench.result(which.repaired);
  size_t wrong = 0;
  if (which.holds_bytes) {
    wrong = std::memcmp(planted.data(), repaired.data(), planted.size() * sizeof(float)) != 0;
  } else {
    for (size_t i = 0; i < planted.size(); ++i) {
      const bool is_close =
          std::abs(planted[i] - repaired[i]) <= 1e-3f * (1 + std::abs(planted[i]));
      wrong += !is_close;
    }
  }
  if (wrong != 0) std::fprintf(stderr, "%s: the outputs DIFFER\n", which.name.c_str());
}

struct Choice {
  const Case* which;
  const Launch* launch;
};

inline Choice choose(const std::vector<Case>& cases, const std::string& kernel) {
  for (const Case& each : cases) {
    const bool is_pair = each.repaired.kernel != nullptr;
    if (kernel == each.name + (is_pair ? "_planted" : "_sound")) return {&each, &each.first};
    if (is_pair && kernel == each.name + "_repaired") return {&each, &each.repaired};
  }
  throw std::runtime_error("there is no such kernel");
}

/// Returns whether `work` succeeded for every kernel.
template <typename Work>
bool for_each_kernel(const std::vector<Case>& cases, char** first, char** last, Work work) {
  bool succeeded = true;
  for (; first != last; ++first) {
    try {
      const Choice choice = choose(cases, *first);
      Bench bench(*choice.which);
      work(*first, choice, bench);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", *first, error.what());
      // The next kernel must not be blamed for this error.
      cudaGetLastError();
      succeeded = false;
    }
  }
  return succeeded;
}

inline int run(const std::vector<Case>& cases, int argc, char** argv) {
  const std::string command = argc > 2 ? argv[1] : "";
  const int count = command == "launch" ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 0;
  if (count > 0) {
    return !for_each_kernel(
        cases, argv + 3, argv + argc,
        [&](const char*, const Choice& choice, Bench& bench) { bench.run(*choice.launch, count); });
  }
  if (command == "time") {
    const char* separator = "";
    std::printf("{");
    const bool succeeded = for_each_kernel(
        cases, argv + 2, argv + argc, [&](const char* name, const Choice& choice, Bench& bench) {
          std::printf("%s\"%s\": %.3f", separator, name, bench.microseconds(*choice.launch));
          separator = ", ";
          if (choice.launch == &choice.which->repaired) compare(*choice.which, bench);
        });
    std::printf("}\n");
    return !succeeded;
  }
  std::fprintf(stderr, "usage: %s launch COUNT KERNEL... | time KERNEL...\n", argv[0]);
  return 2;
}

}  // namespace driver
