// The program of a small command task: it doubles a vector, once for each line of its input.
#include <cuda_profiler_api.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "work.cuh"

std::string after(const std::string& line, const std::string& key) {
  return line.substr(line.find('"' + key + "\":") + key.size() + 3);
}

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    const int count = std::stoi(after(line, "count"));
    const size_t bytes = count * sizeof(float);
    std::vector<float> values(count);
    std::minstd_rand random(std::stoul(after(line, "seed")));
    for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
    float* x = nullptr;
    float* z = nullptr;
    cudaMalloc(&x, bytes);
    cudaMalloc(&z, bytes);
    cudaMemcpy(x, values.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemset(z, 0xff, bytes);

    cudaProfilerStart();
    work(x, z, count);
    cudaProfilerStop();

    cudaMemcpy(values.data(), z, bytes, cudaMemcpyDeviceToHost);
    cudaFree(x);
    cudaFree(z);
    const std::string output = after(line, "output").substr(1);
    std::ofstream(output.substr(0, output.find('"')), std::ios::binary)
        .write(reinterpret_cast<const char*>(values.data()), bytes);
  }
}
