#include "tracer/runtime/relaunch/address_space.hpp"

#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {
namespace {

constexpr std::uint64_t mapping_unit_bytes = std::uint64_t{2} << 20;
/// The driver takes address space from the system in blocks of this size.
constexpr std::uint64_t reservation_unit_bytes = std::uint64_t{32} << 20;

std::vector<AddressRange> covering(const Capture& capture, std::uint64_t unit_bytes) {
  std::vector<AddressRange> ranges;
  for (const CapturedBuffer& buffer : capture.buffers) {
    const std::uint64_t start = buffer.range.address / unit_bytes * unit_bytes;
    const std::uint64_t end = (buffer.range.end() + unit_bytes - 1) / unit_bytes * unit_bytes;
    if (ranges.empty() || start > ranges.back().end()) ranges.push_back({start, 0});
    ranges.back().bytes = end - ranges.back().address;
  }
  return ranges;
}

}  // namespace

bool map_buffers(const Capture& capture, std::uint64_t more_bytes) {
  const std::vector<AddressRange> mappings = covering(capture, mapping_unit_bytes);
  for (const AddressRange range : mappings) more_bytes += range.bytes;
  require_free_memory(more_bytes, "the capture");
  for (const AddressRange range : covering(capture, reservation_unit_bytes)) {
    CUdeviceptr given = 0;
    TUNER_CUDA(cuMemAddressReserve, &given, range.bytes, 0, range.address, 0);
    if (given != range.address) return false;
  }
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  for (const AddressRange range : mappings) {
    CUmemGenericAllocationHandle memory = 0;
    TUNER_CUDA(cuMemCreate, &memory, range.bytes, &kind, 0);
    TUNER_CUDA(cuMemMap, range.address, range.bytes, 0, memory, 0);
    TUNER_CUDA(cuMemSetAccess, range.address, range.bytes, &access, 1);
    TUNER_CUDA(cuMemsetD8, range.address, 0, range.bytes);
  }
  TUNER_CUDA(cuCtxSynchronize);
  return true;
}

}  // namespace tuner::tracer
