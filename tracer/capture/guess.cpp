#include "tracer/capture/guess.hpp"

#include <algorithm>
#include <cstring>

#include "tracer/trace/tensor_map.hpp"

namespace tuner::tracer {
namespace {

using page_map::page_bytes;

/// The driver aligns every allocation to at least this many bytes.
constexpr std::uint64_t allocation_alignment = 256;
constexpr std::uint64_t tensor_map_alignment = 64;

// These keep the search for pointers to a few milliseconds.
constexpr std::uint64_t searched_bytes_of_target = 64 << 10;
constexpr std::uint64_t most_searched_bytes = 4 << 20;
constexpr std::size_t most_targets_searched = 256;
constexpr std::size_t most_misses = 2048;
constexpr std::uint64_t farthest_pointer_bytes = std::uint64_t{1} << 40;

bool is_certain(Clue clue) { return clue == Clue::argument || clue == Clue::variable; }

}  // namespace

Guess::Entry* Guess::find(std::uint64_t address) {
  const auto found = entries_.upper_bound(address);
  return found != entries_.end() && found->second.range.holds(address) ? &found->second : nullptr;
}

Guess::Entry* Guess::find_or_add(std::uint64_t address, Clue clue) {
  if (Entry* known = find(address)) return known;
  const auto range = device_.allocation_at(address);
  return range ? &entries_.emplace(range->end(), Entry{*range, clue}).first->second : nullptr;
}

void Guess::add(AddressRange range, Clue clue) {
  if (range.bytes == 0) return;
  if (find_or_add(range.address, clue) == nullptr) {
    entries_.emplace(range.end(), Entry{range, clue});
  }
  targets_.push_back(range.address);
}

/// Filters values first, since asking the driver is slow and most data is not a pointer.
bool Guess::could_be_pointer(std::uint64_t value) const {
  if (value >> 32 == 0 || misses_.size() >= most_misses || misses_.contains(value)) return false;
  const auto above = entries_.lower_bound(value - std::min(value, farthest_pointer_bytes));
  return above != entries_.end() && above->first <= value + farthest_pointer_bytes;
}

void Guess::add_targets(std::string_view bytes, Clue clue) {
  for (std::uint64_t value = 0; bytes.size() >= sizeof(value); bytes.remove_prefix(sizeof(value))) {
    std::memcpy(&value, bytes.data(), sizeof(value));
    if (!is_certain(clue) && (!could_be_pointer(value) || find(value) != nullptr)) continue;
    if (value != 0 && find_or_add(value, clue) != nullptr) {
      targets_.push_back(value);
    } else if (!is_certain(clue)) {
      misses_.insert(value);
    }
  }
}

std::vector<Guess::Entry*> Guess::entries_in_page(std::uint64_t page, Clue clue) {
  std::vector<Entry*> found;
  for (std::uint64_t at = page; at < page + page_bytes;) {
    if (Entry* entry = find_or_add(at, clue)) {  // NOLINT(misc-const-correctness): callers mark it.
      found.push_back(entry);
      at = entry->range.end();
      continue;
    }
    // A module's variables are packed more tightly than allocations.
    const auto next = entries_.upper_bound(at);
    at = (at / allocation_alignment + 1) * allocation_alignment;
    if (next != entries_.end()) at = std::min(at, next->second.range.address);
  }
  return found;
}

void Guess::follow_pointers() {
  std::uint64_t searched_bytes = 0;
  for (std::size_t index = 0; index < std::min(targets_.size(), most_targets_searched) &&
                              searched_bytes < most_searched_bytes;
       ++index) {
    const AddressRange whole = find(targets_[index])->range;
    const std::uint64_t start = std::max(targets_[index] / 8 * 8, whole.address);
    const AddressRange part{start, std::min(whole.end() - start, searched_bytes_of_target)};
    add_targets(device_.read(part), Clue::pointer);
    searched_bytes += part.bytes;
  }
}

void Guess::complete() {
  follow_pointers();
  std::set<std::uint64_t> edges;
  for (const auto& [end, entry] : entries_) {
    edges.insert({entry.range.address / page_bytes, (end - 1) / page_bytes});
  }
  for (const std::uint64_t page : edges) entries_in_page(page * page_bytes, Clue::neighbour);
}

std::vector<CapturedBuffer> Guess::buffers() const {
  std::vector<CapturedBuffer> all;
  all.reserve(entries_.size());
  for (const auto& [end, entry] : entries_) all.push_back({entry.range, entry.clue});
  return all;
}

/// The probe marks only the tensor map's page, so every aligned slot there is treated as a map.
void Guess::follow_tensor_maps(const page_map::TouchedPage& page, AddressRange holder) {
  const std::uint64_t first = std::max(holder.address, page.address);
  const std::uint64_t start = (first + tensor_map_alignment - 1) & ~(tensor_map_alignment - 1);
  const std::uint64_t end =
      std::min(holder.end(), page.address + page_bytes + TensorMap::encoded_bytes);
  const Bytes bytes = start < end ? device_.read({start, end - start}) : "";
  for (std::size_t at = 0; at + TensorMap::encoded_bytes <= bytes.size();
       at += tensor_map_alignment) {
    std::uint64_t address = 0;  // Every kind of tensor map begins with the tensor's address.
    std::memcpy(&address, &bytes[at], sizeof(address));
    if (Entry* tensor = find_or_add(address, Clue::probe)) {
      tensor->read = tensor->read || page.has_map_of_read;
      tensor->written = tensor->written || page.has_map_of_written;
    }
  }
}

Guess::Correction Guess::correct(const std::vector<page_map::TouchedPage>& pages,
                                 bool all_checked) {
  std::set<std::uint64_t> guessed;
  for (const auto& [end, entry] : entries_) guessed.insert(end);
  bool copies_by_map = false;
  bool stores_by_map = false;
  for (const page_map::TouchedPage& page : pages) {
    const bool has_map = page.has_map_of_read || page.has_map_of_written;
    copies_by_map = copies_by_map || has_map;
    stores_by_map = stores_by_map || page.has_map_of_written;
    for (Entry* entry : entries_in_page(page.address, Clue::probe)) {
      entry->read = entry->read || page.read || has_map;
      entry->written = entry->written || page.written;
      if (has_map) follow_tensor_maps(page, entry->range);
    }
  }
  Correction correction;
  for (const auto& [end, entry] : entries_) {
    const bool missed = !guessed.contains(end);
    if (missed && entry.read && entry.written) correction.lost.push_back(entry.range);
    // A kernel that rewrites a tensor map may have pointed it at any of these buffers earlier.
    const bool may_be_used =
        is_certain(entry.clue) || !all_checked || (entry.clue == Clue::pointer && copies_by_map);
    if (!entry.read && !entry.written && !may_be_used) continue;
    const bool may_change = !missed && (entry.written || stores_by_map || !all_checked);
    correction.buffers.push_back({entry.range, entry.clue, may_change});
  }
  return correction;
}

}  // namespace tuner::tracer
