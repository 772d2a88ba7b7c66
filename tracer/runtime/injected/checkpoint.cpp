#include "tracer/runtime/injected/checkpoint.hpp"

#include <fmt/core.h>

#include "tracer/nvidia/binary/module_data.hpp"
#include "tracer/runtime/cuda/launch_attributes.hpp"

namespace tuner::tracer {
namespace {

/// The driver packs smaller allocations together, so ours could share a page with the program's.
constexpr std::uint64_t least_block_bytes = std::uint64_t{2} << 20;
constexpr std::uint64_t copy_alignment = 256;

std::optional<AddressRange> mapping_at(std::uint64_t address) {
  CUdeviceptr start = 0;
  std::size_t bytes = 0;
  if (TUNER_CUDA_STATUS(cuMemGetAddressRange, &start, &bytes, address) != CUDA_SUCCESS ||
      !AddressRange{start, bytes}.holds(address)) {
    return std::nullopt;
  }
  return AddressRange{start, bytes};
}

/// Where a program maps memory itself, one tensor can span many mappings of one reservation.
std::optional<AddressRange> allocation_at(std::uint64_t address) {
  auto whole = mapping_at(address);
  if (!whole) return std::nullopt;
  AddressRange reserved;
  TUNER_CUDA_STATUS(cuPointerGetAttribute, &reserved.address, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                    address);
  TUNER_CUDA_STATUS(cuPointerGetAttribute, &reserved.bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                    address);
  const auto inside = [&](std::uint64_t at) {
    return reserved.holds(at) ? mapping_at(at) : std::nullopt;
  };
  while (const auto below = inside(whole->address - 1)) {
    whole = {below->address, whole->end() - below->address};
  }
  while (const auto above = inside(whole->end())) whole->bytes = above->end() - whole->address;
  return whole;
}

}  // namespace

Checkpoint::Checkpoint(const ObservedLaunch& observed, const LaunchCall& launch)
    : kernel_(observed.kernel),
      page_map_(page_map::total_bytes),
      guess_({allocation_at, [this](AddressRange range) { return read(range); }}) {
  capture_.kernel = kernel_.name;
  capture_.cubin = *kernel_.cubin;
  capture_.launch = {launch.shape.grid,    launch.shape.block,
                     launch.cluster,       launch.cooperative,
                     launch.shared_bytes,  settable_attributes(kernel_.function),
                     attributes_of(launch)};
  capture_.parameters = parameter_bytes(kernel_.function, launch);
  for (const auto [offset, bytes] : parameter_layout(kernel_.function)) {
    capture_.arguments.push_back({offset, bytes});
  }
  capture_.gpu = device_name();
  capture_.sm_version = device_sm_version();
  capture_.sm_count = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

Bytes Checkpoint::read(AddressRange range) const {
  Bytes bytes(range.bytes, '\0');
  stream_.read(range.address, bytes);
  return bytes;
}

void Checkpoint::copy(const std::vector<std::pair<AddressRange, Copies*>>& wanted) {
  const auto padded = [](AddressRange range) {
    return (range.bytes / copy_alignment + 1) * copy_alignment;
  };
  std::uint64_t bytes = 0;
  for (const auto& [range, copies] : wanted) bytes += padded(range);
  if (bytes == 0) return;
  require_free_memory(bytes, "a copy of its buffers");
  CUdeviceptr next = blocks_.emplace_back(std::max(bytes, least_block_bytes)).address();
  for (const auto& [range, copies] : wanted) {
    TUNER_CUDA(cuMemcpyAsync, next, range.address, range.bytes, stream_.handle());
    (*copies)[range.address] = next;
    next += padded(range);
  }
  stream_.synchronize();
}

void Checkpoint::begin(const std::vector<AddressRange>& also) {
  TUNER_CUDA(cuMemsetD32Async, page_map(), page_map::unmarked, page_map::total_bytes / 4,
             stream_.handle());
  guess_.add_targets(capture_.parameters, Clue::argument);
  const nvidia::Cubin cubin(capture_.cubin);
  for (const nvidia::DataSymbol& symbol : data_symbols(cubin, *cubin.find_kernel(kernel_.name))) {
    const AddressRange range{address_of(module_of(kernel_.function), symbol.name), symbol.bytes};
    if (symbol.space == nvidia::DataSymbol::Space::global) {
      capture_.globals[symbol.name] = range.address;
      guess_.add(range, Clue::variable);
    } else {
      guess_.add_targets(capture_.constants[symbol.name] = read(range), Clue::variable);
    }
  }
  for (const AddressRange range : also) {
    if (allocation_at(range.address)) guess_.add(range, Clue::probe);
  }
  guess_.complete();
  std::vector<std::pair<AddressRange, Copies*>> wanted;
  for (const CapturedBuffer& buffer : guess_.buffers()) wanted.emplace_back(buffer.range, &before_);
  copy(wanted);
  stream_.synchronize();
}

std::vector<AddressRange> Checkpoint::end() {
  const auto pages =
      page_map::touched_pages([&](std::uint64_t offset_bytes, std::span<std::uint32_t> words) {
        stream_.read(page_map() + offset_bytes,
                     {reinterpret_cast<char*>(words.data()), words.size_bytes()});
      });
  Guess::Correction correction = guess_.correct(pages, capture_.unchecked.empty());
  if (!correction.lost.empty()) return correction.lost;
  capture_.buffers = std::move(correction.buffers);
  std::vector<std::pair<AddressRange, Copies*>> wanted;
  for (const CapturedBuffer& buffer : capture_.buffers) {
    // A missed buffer was only read or only written, so its current contents serve as the input.
    if (!before_.contains(buffer.range.address)) wanted.emplace_back(buffer.range, &before_);
    if (buffer.may_change) wanted.emplace_back(buffer.range, &after_);
  }
  copy(wanted);
  return {};
}

void Checkpoint::upload(const Channel& channel) const {
  const auto send = [&](const Copies& copies, AddressRange original) {
    for (const AddressRange chunk :
         AddressRange{copies.at(original.address), original.bytes}.chunks()) {
      channel.send(read(chunk));
    }
  };
  for (const CapturedBuffer& buffer : capture_.buffers) {
    send(before_, buffer.range);
    if (buffer.may_change) send(after_, buffer.range);
  }
}

}  // namespace tuner::tracer
