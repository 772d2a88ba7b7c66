// The map in which access probes mark the pages that a launch touches. A mark is a plain store of
// zero to a word chosen by the address alone, so the map cannot fill up and no mark undoes another.
//
// An address has two marks: one for its region, and one for its page. Pages that lie a multiple of
// 256 GiB apart share a word, which can add a page to the result, but never lose one.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace tuner::tracer::page_map {

enum class Mark : std::uint8_t {
  read,
  written,
  // A TMA load or store marks the page of its tensor map, which holds the data's address.
  map_of_read,
  map_of_written,
};

constexpr std::uint32_t page_bits = 16;
constexpr std::uint64_t page_bytes = std::uint64_t{1} << page_bits;
constexpr std::uint32_t entry_bytes = 16;  ///< A word for each kind of mark.
constexpr std::uint32_t page_entries = 1U << 22;
/// A region is all addresses with the same upper 32 bits. GPU addresses have 49 bits.
constexpr std::uint32_t regions = 1U << 17;

// The regions' words come first.
constexpr std::uint32_t pages_offset_bytes = regions * 4;
constexpr std::uint32_t total_bytes = pages_offset_bytes + page_entries * entry_bytes;
constexpr std::uint32_t unmarked = 0xffffffff;

struct TouchedPage {
  std::uint64_t address = 0;
  bool read = false;
  bool written = false;
  bool has_map_of_read = false;
  bool has_map_of_written = false;

  bool operator==(const TouchedPage&) const = default;
};

using ReadWords = std::function<void(std::uint64_t offset_bytes, std::span<std::uint32_t> words)>;

/// Returns the pages sorted by address. Reads only the parts of the map for marked regions.
std::vector<TouchedPage> touched_pages(const ReadWords& read);

}  // namespace tuner::tracer::page_map
