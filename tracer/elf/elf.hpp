// Bounds-checked access to a 64-bit little-endian ELF file. It is edited in place, since libelf's
// re-layout would lose the overlaps and paddings that NVIDIA's loader is known to accept.
#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "platform/files.hpp"

namespace tuner::tracer {

class Elf {
 public:
  /// Throws InputError for an invalid file. Every out-of-bounds access throws InputError too.
  explicit Elf(Bytes bytes);

  /// The length of the file that starts at `image`, for callers that are given only an address.
  static std::optional<std::size_t> size_in_memory(const void* image);

  const Bytes& bytes() const { return bytes_; }
  Bytes release() && { return std::move(bytes_); }
  Elf64_Ehdr header() const { return read<Elf64_Ehdr>(0); }

  std::vector<Elf64_Phdr> segments() const;
  std::uint32_t section_count() const { return header().e_shnum; }
  Elf64_Shdr section(std::uint32_t index) const;
  std::string_view contents(std::uint32_t index) const;
  std::optional<std::uint32_t> find_section(std::string_view name) const;
  std::string_view section_name(std::uint32_t index) const;
  std::string_view string_at(std::uint32_t string_section, std::uint32_t offset) const;

  /// The file offsets of a table's entries.
  template <class Entry>
  std::vector<std::uint64_t> entries(std::uint32_t index) const {
    std::vector<std::uint64_t> offsets(contents(index).size() / sizeof(Entry));
    std::uint64_t next = section(index).sh_offset;
    for (std::uint64_t& offset : offsets) {
      offset = next;
      next += sizeof(Entry);
    }
    return offsets;
  }

  template <class T>
  T read(std::uint64_t offset) const {
    T value{};
    slice(offset, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  template <class T, class Change>
  void update(std::uint64_t offset, const Change& change) {
    T value = read<T>(offset);
    change(value);
    std::memcpy(&bytes_[offset], &value, sizeof(T));
  }

  template <class Change>
  void update_section(std::uint32_t index, const Change& change) {
    update<Elf64_Shdr>(section_header_offset(index), change);
  }

  /// Everything after the section moves to a higher offset, by an amount that keeps it aligned.
  void grow_section(std::uint32_t index, std::string_view new_contents);

 private:
  std::string_view slice(std::uint64_t offset, std::uint64_t size) const;
  std::uint64_t section_header_offset(std::uint32_t index) const;

  Bytes bytes_;
  /// The hash of each section's name, with its index. Sorted.
  std::vector<std::pair<std::size_t, std::uint32_t>> sections_by_name_;
};

/// In a damaged file, many tables or names can lie over the same bytes, and reading them all would
/// take quadratic time and memory. So each pass over a file counts what it reads.
class ReadingBudget {
 public:
  explicit ReadingBudget(const Elf& elf) : left_bytes_(elf.bytes().size() * most_valid_overlap) {}

  /// Throws InputError once far more has been read than the file holds.
  void spend(std::uint64_t bytes);

 private:
  /// Valid files overlap too, since names may share a suffix: ".rela.text.f", ".text.f", "f".
  static constexpr std::uint64_t most_valid_overlap = 8;

  std::uint64_t left_bytes_;
};

}  // namespace tuner::tracer
