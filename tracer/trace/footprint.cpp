#include "tracer/trace/footprint.hpp"

#include <algorithm>

namespace tuner::tracer {
namespace {

constexpr std::size_t most_pages = std::size_t{1} << 20;
/// A TMA box must fit in shared memory, so a larger one comes from a damaged record.
constexpr std::uint64_t largest_box_bytes = 256U << 10;

bool is_sound(const TensorMap& map, const Access& copy) {
  std::uint64_t bytes = map.element_bytes;
  for (const std::uint32_t side : map.box) bytes *= side;
  return bytes <= largest_box_bytes && !map.box.empty() &&
         copy.coordinates.size() == map.box.size();
}

}  // namespace

void SectorSet::add(const Access& access, const TensorMap* map) {
  if (map == nullptr) {
    for (const std::uint64_t address : access.addresses) add_range(address, access.bytes);
  } else if (is_sound(*map, access)) {
    add_box(*map, access, map->box.size() - 1, map->address);
  }
}

void SectorSet::add(const SectorSet& other) {
  whole_ = whole_ && other.whole_;
  for (const auto& [number, theirs] : other.pages_) {
    if (Page* ours = page(number)) *ours |= theirs;
  }
}

std::uint64_t SectorSet::bytes() const {
  std::uint64_t sectors = 0;
  for (const auto& [number, page] : pages_) sectors += page.count();
  return sectors * sector_bytes;
}

SectorSet::Page* SectorSet::page(std::uint64_t number) {
  if (pages_.size() < most_pages || pages_.contains(number)) return &pages_[number];
  whole_ = false;
  return nullptr;
}

void SectorSet::add_range(std::uint64_t address, std::uint64_t bytes) {
  std::uint64_t sector = address / sector_bytes;
  const std::uint64_t end =
      sector + (address % sector_bytes + bytes + sector_bytes - 1) / sector_bytes;
  while (sector < end) {
    Page* found = page(sector / sectors_in_page);
    const std::uint64_t stop = std::min(end, (sector / sectors_in_page + 1) * sectors_in_page);
    for (; found != nullptr && sector < stop; ++sector) found->set(sector % sectors_in_page);
    sector = stop;
  }
}

/// Clips the box to the tensor, since TMA does not access out-of-bounds elements.
void SectorSet::add_box(const TensorMap& map, const Access& copy, std::size_t axis,
                        std::uint64_t address) {
  const std::int64_t start = copy.coordinates[axis];
  const auto first = static_cast<std::uint64_t>(std::max<std::int64_t>(start, 0));
  const std::uint64_t end =
      std::min(static_cast<std::uint64_t>(std::max<std::int64_t>(start + map.box[axis], 0)),
               map.extents[axis]);
  if (first >= end) return;
  if (axis == 0) {
    add_range(address + first * map.element_bytes, (end - first) * map.element_bytes);
    return;
  }
  for (std::uint64_t index = first; index < end; ++index) {
    add_box(map, copy, axis - 1, address + index * map.strides_bytes[axis]);
  }
}

}  // namespace tuner::tracer
