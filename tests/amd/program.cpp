// A HIP program to trace: it launches a kernel of tests/kernels/amd.hip twice, and prints a sum of
// its output. Usage: tuner-hip-program CODE_OBJECT KERNEL
#include <hip/hip_runtime_api.h>

#include <array>
#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>

namespace {

void require(hipError_t status) {
  if (status == hipSuccess) return;
  std::cerr << hipGetErrorString(status) << '\n';
  std::exit(1);
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  std::ostringstream file;
  file << std::ifstream(words[1]).rdbuf();
  const std::string image = file.str();
  hipModule_t module = nullptr;
  hipFunction_t kernel = nullptr;
  require(hipModuleLoadData(&module, image.data()));
  require(hipModuleGetFunction(&kernel, module, words[2]));

  std::array<std::uint32_t, 1024> values{};
  std::iota(values.begin(), values.end(), 1);
  void* in = nullptr;
  void* out = nullptr;
  for (void** buffer : {&in, &out}) {
    require(hipMalloc(buffer, sizeof(values)));
    require(hipMemcpy(*buffer, values.data(), sizeof(values), hipMemcpyHostToDevice));
  }
  std::uint32_t turns = 3;
  std::array<void*, 3> arguments{static_cast<void*>(&in), static_cast<void*>(&out), &turns};
  for (int launch = 0; launch < 2; ++launch) {
    require(
        hipModuleLaunchKernel(kernel, 4, 1, 1, 128, 1, 1, 0, nullptr, arguments.data(), nullptr));
  }
  require(hipDeviceSynchronize());
  require(hipMemcpy(values.data(), out, sizeof(values), hipMemcpyDeviceToHost));
  std::cout << "sum " << std::accumulate(values.begin(), values.end(), 0U) << '\n';
}
