// A stand-in for libcuda.so.1 that can list GPUs, and nothing more. GPU 1 is of another kind. It
// notes which GPUs each process saw, in a file beside itself.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

std::string visible() {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  return list == nullptr ? "" : list;
}

int answer(int* place, int value) {
  *place = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names.
extern "C" {

int cuInit(unsigned /*flags*/) { return 0; }
int cuCtxSetCurrent(void* /*context*/) { return 0; }
int cuCtxSetLimit(int /*limit*/, std::size_t /*value*/) { return 0; }
int cuCtxGetDevice(int* device) { return answer(device, 0); }
int cuDriverGetVersion(int* version) { return answer(version, 13000); }

int cuDevicePrimaryCtxRetain(void** /*context*/, int /*device*/) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&cuInit), &self);
  std::ofstream(std::filesystem::path(self.dli_fname).replace_filename("opened"), std::ios::app)
      << visible() << '\n';
  return 0;
}

int cuDeviceGetUuid_v2(char* uuid, int /*device*/) {
  visible().copy(uuid, 1);
  return 0;
}

int cuDeviceGetCount(int* count) {
  const std::string list = visible();
  return answer(count, 1 + static_cast<int>(std::count(list.begin(), list.end(), ',')));
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  constexpr int major_version = 75;
  constexpr int minor_version = 76;
  if (attribute == minor_version) return answer(value, 0);
  return answer(value, attribute == major_version ? 9 : 100);
}

int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::string(visible() == "1" ? "other GPU" : "imaginary GPU")
      .copy(name, static_cast<std::size_t>(size));
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
