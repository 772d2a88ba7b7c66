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

  /// Throws InputError if the file is damaged, or is neither a kind listed above nor PTX text.
  explicit Container(Bytes file);

  /// Whether a file that starts with `head` can hold cubins.
  static bool may_start_with(std::string_view head);

  /// Returns the length of the fatbin that `image` points to, directly or through a fatbin wrapper,
  /// as in the driver's module load calls. Returns nullopt for a cubin or PTX.
  static std::optional<std::size_t> size_in_memory(const void* image);

  /// Copies the image of a module load call: a wrapper's fatbin, a fatbin, a cubin or PTX text. The
  /// lengths in its headers are trusted, as the driver trusts them.
  static Container from_memory(const void* image);

  /// PTX is not listed in `entries`. If there is no entry, the driver has to compile the PTX.
  bool holds_ptx() const { return holds_ptx_; }

  const std::vector<Entry>& entries() const { return entries_; }

  /// Libraries hold thousands of cubins, so each is unpacked only on request.
  Cubin unpack(const Entry& entry) const;

 private:
  void take_fatbins_of(const Elf& host);
  void read_fatbins();

  Bytes bytes_;
  std::vector<Entry> entries_;
  bool holds_ptx_ = false;
};

}  // namespace tuner::tracer::nvidia
