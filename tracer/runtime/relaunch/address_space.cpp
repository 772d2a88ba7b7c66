#include "tracer/runtime/relaunch/address_space.hpp"

#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {
namespace {

constexpr std::uint64_t mapping_unit_bytes = std::uint64_t{2} << 20;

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

// NOLINTNEXTLINE(bugprone-exception-escape): the driver that mapped is loaded.
AddressSpace::~AddressSpace() {
  for (const auto [address, bytes] : mappings_) TUNER_CUDA_STATUS(cuMemUnmap, address, bytes);
  for (const auto [address, bytes] : reservations_) {
    TUNER_CUDA_STATUS(cuMemAddressFree, address, bytes);
  }
}

std::uint64_t AddressSpace::reserve(AddressRange wanted) {
  CUdeviceptr given = 0;
  TUNER_CUDA(cuMemAddressReserve, &given, wanted.bytes, 0, wanted.address, 0);
  reservations_.push_back({given, wanted.bytes});
  return given;
}

void AddressSpace::map(AddressRange range) {
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  TUNER_CUDA(cuCtxGetDevice, &kind.location.id);
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory = 0;
  TUNER_CUDA(cuMemCreate, &memory, range.bytes, &kind, 0);
  TUNER_CUDA(cuMemMap, range.address, range.bytes, 0, memory, 0);
  mappings_.push_back(range);
  TUNER_CUDA(cuMemSetAccess, range.address, range.bytes, &access, 1);
  TUNER_CUDA(cuMemRelease, memory);  // The mapping keeps the memory until it is unmapped.
  TUNER_CUDA(cuMemsetD8, range.address, 0, range.bytes);
}

bool AddressSpace::map_buffers(const Capture& capture, std::uint64_t more_bytes) {
  const std::vector<AddressRange> wanted = covering(capture, mapping_unit_bytes);
  for (const AddressRange range : wanted) more_bytes += range.bytes;
  require_free_memory(more_bytes, "the capture");
  for (const AddressRange range : covering(capture, reservation_unit_bytes)) {
    if (reserve(range) != range.address) return false;
  }
  for (const AddressRange range : wanted) map(range);
  TUNER_CUDA(cuCtxSynchronize);
  return true;
}

std::uint64_t AddressSpace::map_anywhere(AddressRange wanted) {
  wanted.bytes =
      (wanted.bytes + reservation_unit_bytes - 1) / reservation_unit_bytes * reservation_unit_bytes;
  const std::uint64_t address = reserve(wanted);
  map({address, wanted.bytes});
  TUNER_CUDA(cuCtxSynchronize);
  return address;
}

}  // namespace tuner::tracer
