// A stand-in for libnvidia-ml.so.1, for the GPUs of listing_driver.cpp. The file `busy` beside it
// names those that another process uses, and `hidden` those on which only its memory shows.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

bool is_listed(const char* file, const char* device) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&is_listed), &self);
  std::string list;
  std::ifstream(std::filesystem::path(self.dli_fname).replace_filename(file)) >> list;
  return list.find(*device) != std::string::npos;
}

int answer(unsigned* place, unsigned value) {
  *place = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the library's names.
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return answer(count, 8); }
int nvmlDeviceGetMaxMigDeviceCount(const char* /*device*/, unsigned* count) {
  return answer(count, 0);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char** device) {
  *device = &"01234567"[index];
  return 0;
}

int nvmlDeviceGetUUID(const char* device, char* text, unsigned size) {
  std::snprintf(text, size, "GPU-3%c000000-0000-0000-0000-000000000000", *device);
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const char* device, unsigned* count, void* /*list*/) {
  return answer(count, is_listed("busy", device) ? 1 : 0);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const char* /*device*/, unsigned* count,
                                             void* /*list*/) {
  return answer(count, 0);
}

int nvmlDeviceGetMemoryInfo_v2(const char* device, std::uint64_t* memory) {
  constexpr int used = 4;
  memory[used] = is_listed("hidden", device) ? 500 << 20 : 1 << 20;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
