#include "tracer/records/addresses.hpp"

#include <algorithm>
#include <array>

#include "tracer/trace/footprint.hpp"

namespace tuner::tracer {
namespace {

/// Damaged records could otherwise cause a read of GPU memory for each of millions of addresses.
constexpr std::size_t most_tensor_maps = 4096;

std::uint64_t join(Words words) {
  std::uint64_t value = 0;
  for (std::size_t word = 0; word < words.size(); ++word) {
    value |= std::uint64_t{words[word]} << 32 * word;
  }
  return value;
}

std::uint64_t count_sectors(const std::vector<std::uint64_t>& addresses) {
  std::array<std::uint64_t, 64> storage{};
  const auto sectors = std::span(storage).first(addresses.size());
  std::ranges::transform(addresses, sectors.begin(),
                         [](std::uint64_t at) { return at / sector_bytes; });
  std::ranges::sort(sectors);
  return sectors.size() - std::ranges::unique(sectors).size();
}

void decode_lanes(const AccessShape& shape, Words record, const ProbeTable& table, Access& access) {
  access.lanes = record[record_word::active_lanes];
  if (table.first_lane_only) access.lanes &= 1;
  if (table.lanes == 64) {
    access.lanes |= std::uint64_t{record[record_word::upper_active_lanes]} << 32;
  }
  access.bytes = shape.lane_bytes;
  const Words warp = record.subspan(record_word::warp_words, shape.warp_words);
  const std::uint64_t base = shape.form == AccessShape::Form::buffer
                                 ? join(warp.first(2)) % (std::uint64_t{1} << 48) + warp[2]
                                 : join(warp);
  const Words own = record.subspan(record_word::lane_words);
  const std::size_t lane_step = table.lane_words_apart ? 1 : 2;
  const std::size_t word_step = table.lane_words_apart ? table.lanes : 1;
  for (std::uint32_t lane = 0; lane < table.lanes; ++lane) {
    if ((access.lanes >> lane & 1) == 0) continue;
    std::uint64_t address = base + static_cast<std::uint64_t>(shape.offset_bytes);
    for (std::size_t word = 0; word < shape.lane_words; ++word) {
      address += std::uint64_t{own[lane * lane_step + word * word_step]} << 32 * word;
    }
    access.addresses.push_back(address);
  }
}

void widen(AccessTotals& totals, std::uint64_t lowest, std::uint64_t highest) {
  const bool first = totals.count == totals.undecoded;
  totals.lowest_address = first ? lowest : std::min(totals.lowest_address, lowest);
  totals.highest_address = std::max(totals.highest_address, highest);
}

}  // namespace

const TensorMaps::Found* TensorMaps::find(std::uint64_t address, std::uint32_t parameters_address) {
  const std::scoped_lock lock(mutex_);
  if (by_address_.size() >= most_tensor_maps && !by_address_.contains(address)) return nullptr;
  const auto [entry, is_new] = by_address_.try_emplace(address);
  std::optional<Found>& found = entry->second;
  if (is_new) {
    const std::uint32_t offset = static_cast<std::uint32_t>(address) - parameters_address;
    const Bytes bytes = offset < parameters_.size()
                            ? parameters_.substr(offset)
                            : read_memory_(address, TensorMap::encoded_bytes);
    if (auto map = decode_tensor_map(bytes)) {
      found = {static_cast<std::uint32_t>(by_index_.size()), *std::move(map)};
      by_index_.push_back(&found->map);
    }
  }
  return found ? &*found : nullptr;
}

const TensorMap& TensorMaps::at(std::uint32_t index) {
  const std::scoped_lock lock(mutex_);
  return *by_index_.at(index);
}

std::vector<TensorMap> TensorMaps::all() const {
  std::vector<TensorMap> maps;
  maps.reserve(by_index_.size());
  for (const TensorMap* map : by_index_) maps.push_back(*map);
  return maps;
}

bool decode_access(const AccessShape& shape, Words record, const AddressSource& source,
                   Access& access) {
  access.lanes = access.bytes = 0;
  access.addresses.clear();
  access.coordinates.clear();
  access.tensor_map.reset();
  const std::uint32_t active = record[record_word::active_lanes];
  const Words warp = record.subspan(record_word::warp_words, shape.warp_words);
  if (shape.form == AccessShape::Form::lanes || shape.form == AccessShape::Form::buffer) {
    decode_lanes(shape, record, source.table, access);
    return access.lanes != 0;
  }
  if ((active & 1) == 0) return false;
  const std::uint64_t address = join(warp.first(2));
  if (shape.form == AccessShape::Form::bulk) {
    access.addresses.push_back(address);
    access.bytes = (warp[2] & 0xffff) * 16;
    return true;
  }
  access.coordinates.assign(warp.begin() + 2, warp.end());
  if (const auto* found = source.maps.find(address, source.parameters_address)) {
    access.tensor_map = found->index;
    access.addresses.push_back(found->map.address_of(access.coordinates));
    access.bytes = found->map.box_bytes();
  }
  return true;
}

void add_access(AccessTotals& totals, const Access& access) {
  if (access.addresses.empty()) {
    ++totals.undecoded;
  } else {
    const auto [lowest, highest] = std::ranges::minmax(access.addresses);
    widen(totals, lowest, highest);
  }
  ++totals.count;
  totals.bytes += access.addresses.size() * access.bytes;
  if (access.lanes != 0) totals.sectors += count_sectors(access.addresses);
}

void add_totals(AccessTotals& totals, const AccessTotals& more) {
  if (more.count > more.undecoded) widen(totals, more.lowest_address, more.highest_address);
  totals.count += more.count;
  totals.undecoded += more.undecoded;
  totals.bytes += more.bytes;
  totals.sectors += more.sectors;
}

Access compacted(Access access) {
  std::vector<std::uint64_t>& addresses = access.addresses;
  if (addresses.size() < 2) return access;
  const std::uint64_t stride = addresses[1] - addresses[0];
  const auto uneven = [&](std::uint64_t one, std::uint64_t next) { return next - one != stride; };
  if (std::ranges::adjacent_find(addresses, uneven) != addresses.end()) return access;
  access.stride_bytes = static_cast<std::int64_t>(stride);
  addresses.resize(1);
  return access;
}

}  // namespace tuner::tracer
