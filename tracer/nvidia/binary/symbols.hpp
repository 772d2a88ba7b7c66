// A cubin's symbols, and the relocations that the loader applies.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tracer/elf/elf.hpp"

namespace tuner::tracer::nvidia {

struct Symbol {
  std::string_view name;  ///< Points into the Elf.
  Elf64_Sym entry{};
  std::uint64_t entry_offset = 0;  ///< In the file.

  bool is_defined_function() const {
    return ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF;
  }
  bool is_kernel() const {
    constexpr std::uint8_t entry_point_flag = 0x10;  // STO_CUDA_ENTRY
    return is_defined_function() && (entry.st_other & entry_point_flag) != 0;
  }
};

/// The result is indexed like the symbol table.
std::vector<Symbol> read_symbols(const Elf& elf);

/// The bytes that a relocation fills with a part of an address.
struct AddressField {
  std::uint64_t offset = 0;  ///< In the file.
  std::uint32_t bytes = 0;
  std::uint32_t shift_bits = 0;  ///< 32 for an address's upper half.
};

struct RelocationEntry {
  std::uint32_t table = 0;         ///< The section that holds this entry.
  std::uint64_t entry_offset = 0;  ///< In the file.
  std::uint32_t section = 0;       ///< The section that it patches.
  std::uint64_t offset = 0;        ///< In the patched section.
  std::uint32_t type = 0;
  std::uint32_t symbol = 0;
  /// A REL entry has no addend here; the patched field holds it.
  std::optional<std::uint64_t> addend;
};

/// Skips the relocations of debug tables, which are not loaded. Every symbol index is in range.
std::vector<RelocationEntry> read_relocations(const Elf& elf);

/// Returns nullopt for a relocation type that is not known to write plain bytes.
std::optional<AddressField> address_field(const Elf& elf, const RelocationEntry& relocation);

/// A little-endian number of at most 8 bytes.
std::uint64_t read_number(const Elf& elf, std::uint64_t offset, std::uint32_t bytes);
void write_number(Elf& elf, std::uint64_t offset, std::uint32_t bytes, std::uint64_t number);

}  // namespace tuner::tracer::nvidia
