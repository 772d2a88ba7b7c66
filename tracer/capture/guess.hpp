// Which allocations a launch uses: guessed before it runs, and corrected from the probe's marks.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "tracer/capture/capture.hpp"
#include "tracer/capture/page_map.hpp"

namespace tuner::tracer {

struct DeviceView {
  std::function<std::optional<AddressRange>(std::uint64_t address)> allocation_at;
  /// The range must lie inside one allocation.
  std::function<Bytes(AddressRange)> read;
};

class Guess {
 public:
  explicit Guess(DeviceView device) : device_(std::move(device)) {}

  /// Adds the allocation that contains `range`, or the range itself if the driver knows of none.
  void add(AddressRange range, Clue clue);

  /// Adds every allocation that an aligned 64-bit word in `bytes` points to.
  void add_targets(std::string_view bytes, Clue clue);

  /// Follows the pointers in the first bytes of each target, transitively. The search is bounded,
  /// since the program is blocked.
  void follow_pointers();

  /// Follows the pointers, and then adds allocations that share a page with a known one.
  void complete();

  /// The result is sorted by address.
  std::vector<CapturedBuffer> buffers() const;

  struct Correction {
    /// Includes the buffers that the guess missed, and omits speculative ones that were not used.
    std::vector<CapturedBuffer> buffers;
    /// Buffers that the guess missed and the launch both read and wrote, so their inputs are lost.
    std::vector<AddressRange> lost;
  };

  /// Call after the launch. Unless `all_checked`, any buffer may have been read or written.
  Correction correct(const std::vector<page_map::TouchedPage>& pages, bool all_checked);

 private:
  struct Entry {
    AddressRange range;
    Clue clue = Clue::argument;
    bool read = false;
    bool written = false;
  };

  Entry* find(std::uint64_t address);
  /// Returns null if nothing is allocated at the address.
  Entry* find_or_add(std::uint64_t address, Clue clue);
  std::vector<Entry*> entries_in_page(std::uint64_t page, Clue clue);
  bool could_be_pointer(std::uint64_t value) const;
  void follow_tensor_maps(const page_map::TouchedPage& page, AddressRange holder);

  DeviceView device_;
  std::map<std::uint64_t, Entry> entries_;  ///< Keyed by end address.
  std::vector<std::uint64_t> targets_;
  std::set<std::uint64_t> misses_;  ///< Non-pointers, which struct padding can repeat often.
};

}  // namespace tuner::tracer
