// Finds the cubins in a file: a cubin itself, a fatbin, or a program or library that holds fatbins.
#pragma once

#include <cstdint>
#include <vector>

#include "tracer/binary/cubin.hpp"

namespace tuner::tracer {

class Container {
 public:
  struct Entry {
    enum class Packing : std::uint8_t { plain, lz4, zstd };

    std::uint32_t sm_version = 0;
    Packing packing = Packing::plain;
    std::size_t offset = 0;
    std::size_t packed_bytes = 0;
    std::size_t unpacked_bytes = 0;
  };

  /// Throws InputError if the file is none of the three, or is damaged. PTX is passed over.
  explicit Container(Bytes file);

  const std::vector<Entry>& entries() const { return entries_; }

  /// Libraries hold thousands, so each is unpacked only when asked for.
  Cubin unpack(const Entry& entry) const;

 private:
  void read_fatbins();

  Bytes bytes_;
  std::vector<Entry> entries_;
};

}  // namespace tuner::tracer
