#include "tracer/runtime/injected/checkpoint.hpp"

#include "tracer/runtime/injected/launch_inputs.hpp"

namespace tuner::tracer {
namespace {

/// The driver packs smaller allocations together, so ours could share a page with the program's.
constexpr std::uint64_t least_block_bytes = std::uint64_t{2} << 20;
constexpr std::uint64_t copy_alignment = 256;

}  // namespace

Checkpoint::Checkpoint(const ObservedLaunch& observed, const LaunchCall& launch)
    : kernel_(observed.kernel),
      page_map_(page_map::total_bytes),
      capture_(describe_launch(kernel_, launch)),
      guess_({allocation_at, [this](AddressRange range) { return read_range(stream_, range); }}) {}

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
  find_inputs(kernel_, stream_, capture_, guess_);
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
      channel.send(read_range(stream_, chunk));
    }
  };
  for (const CapturedBuffer& buffer : capture_.buffers) {
    send(before_, buffer.range);
    if (buffer.may_change) send(after_, buffer.range);
  }
}

}  // namespace tuner::tracer
