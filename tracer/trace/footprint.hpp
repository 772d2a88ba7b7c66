#pragma once

#include <bitset>
#include <cstdint>
#include <unordered_map>

#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

constexpr std::uint64_t sector_bytes = 32;

/// A set of sectors, which takes about one bit per sector where addresses are dense.
class SectorSet {
 public:
  /// `access` must not be compacted to a stride. `map` is its tensor map, or null.
  void add(const Access& access, const TensorMap* map);
  void add(const SectorSet& other);

  std::uint64_t bytes() const;
  /// False once the set has hit its limit of about 100 MB, which covers 16 GiB of dense addresses.
  bool is_whole() const { return whole_; }

 private:
  static constexpr std::uint64_t sectors_in_page = 512;
  using Page = std::bitset<sectors_in_page>;

  Page* page(std::uint64_t number);
  void add_range(std::uint64_t address, std::uint64_t bytes);
  void add_box(const TensorMap& map, const Access& copy, std::size_t axis, std::uint64_t address);

  std::unordered_map<std::uint64_t, Page> pages_;
  bool whole_ = true;
};

}  // namespace tuner::tracer
