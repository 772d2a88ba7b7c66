// Finds the cubins in a file: a cubin itself, a fatbin, or a program, library or object file that
// holds fatbins.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia {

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

  /// Throws InputError if the file is none of those nor PTX text, or is damaged.
  explicit Container(Bytes file);

  /// Whether a file that starts so can hold cubins.
  static bool may_start_with(std::string_view head);

  /// The length of the fatbin at `image`, or of the one that a fatbin wrapper there points to, as
  /// the driver's load calls receive them. Nothing for a cubin or for PTX.
  static std::optional<std::size_t> size_in_memory(const void* image);

  /// Copies whatever such a call is given: a wrapper's fatbin, a fatbin, a cubin or PTX text. The
  /// lengths that it states are trusted, as the driver trusts them.
  static Container from_memory(const void* image);

  /// PTX is not among the entries. With no entry, the driver has to compile it.
  bool holds_ptx() const { return holds_ptx_; }

  const std::vector<Entry>& entries() const { return entries_; }

  /// Libraries hold thousands, so each is unpacked only when asked for.
  Cubin unpack(const Entry& entry) const;

 private:
  void take_fatbins_of(const Elf& host);
  void read_fatbins();

  Bytes bytes_;
  std::vector<Entry> entries_;
  bool holds_ptx_ = false;
};

}  // namespace tuner::tracer::nvidia
