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
  /// Inside one allocation.
  std::function<Bytes(AddressRange)> read;
};

class Guess {
 public:
  explicit Guess(DeviceView device) : device_(std::move(device)) {}

  /// The allocation around it, or the range itself where the driver knows of none.
  void add(AddressRange range, Clue clue);

  /// All that these bytes point to.
  void add_targets(std::string_view bytes, Clue clue);

  /// Adds what the start of each target points to in turn, and then all neighbours. The search is
  /// bounded, since the program waits.
  void complete();

  /// By address.
  std::vector<CapturedBuffer> buffers() const;

  struct Correction {
    /// With those that the guess missed, and without those that were only a long shot.
    std::vector<CapturedBuffer> buffers;
    /// Missed, read and overwritten: what the launch found in them is gone.
    std::vector<AddressRange> lost;
  };

  /// After the launch. Unless `all_checked`, any buffer may have been used in any way.
  Correction correct(const std::vector<page_map::TouchedPage>& pages, bool all_checked);

 private:
  struct Entry {
    AddressRange range;
    Clue clue = Clue::argument;
    bool read = false;
    bool written = false;
  };

  Entry* find(std::uint64_t address);
  /// Null if nothing is allocated there.
  Entry* find_or_add(std::uint64_t address, Clue clue);
  std::vector<Entry*> entries_in_page(std::uint64_t page, Clue clue);
  bool could_be_pointer(std::uint64_t value) const;
  void follow_tensor_maps(const page_map::TouchedPage& page, AddressRange holder);

  DeviceView device_;
  std::map<std::uint64_t, Entry> entries_;  ///< By their end.
  std::vector<std::uint64_t> targets_;
  std::set<std::uint64_t> misses_;  ///< A struct's padding can repeat one without end.
};

}  // namespace tuner::tracer
