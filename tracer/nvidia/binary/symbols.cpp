#include "tracer/nvidia/binary/symbols.hpp"

#include <algorithm>
#include <array>

#include "platform/errors.hpp"

namespace tuner::tracer::nvidia {
namespace {

struct RelocationType {
  std::uint32_t type;
  AddressField field;  ///< Its offset is relative to the relocation's offset.
};

/// The names are those that cuobjdump prints. The 32-bit halves patch an instruction's immediate.
constexpr auto relocation_types = std::to_array<RelocationType>({
    {0x02, {0, 8, 0}},   // R_CUDA_64
    {0x04, {0, 8, 0}},   // R_CUDA_G64
    {0x38, {4, 4, 0}},   // R_CUDA_ABS32_LO_32
    {0x39, {4, 4, 32}},  // R_CUDA_ABS32_HI_32
});

std::uint32_t symbol_table(const Elf& elf) {
  const auto index = elf.find_section(".symtab");
  if (!index) throw InputError("damaged cubin: it has no symbol table");
  return *index;
}

}  // namespace

std::vector<Symbol> read_symbols(const Elf& elf) {
  const std::uint32_t table = symbol_table(elf);
  const std::uint32_t names = elf.section(table).sh_link;
  ReadingBudget budget(elf);
  std::vector<Symbol> symbols;
  for (const std::uint64_t offset : elf.entries<Elf64_Sym>(table)) {
    const auto entry = elf.read<Elf64_Sym>(offset);
    symbols.push_back({elf.string_at(names, entry.st_name), entry, offset});
    budget.spend(symbols.back().name.size());
  }
  return symbols;
}

std::vector<RelocationEntry> read_relocations(const Elf& elf) {
  const std::size_t symbol_count = elf.contents(symbol_table(elf)).size() / sizeof(Elf64_Sym);
  ReadingBudget budget(elf);
  std::vector<RelocationEntry> relocations;
  for (std::uint32_t table = 0; table < elf.section_count(); ++table) {
    const Elf64_Shdr header = elf.section(table);
    if (header.sh_type != SHT_REL && header.sh_type != SHT_RELA) continue;
    if ((elf.section(header.sh_info).sh_flags & SHF_ALLOC) == 0) continue;
    budget.spend(header.sh_size);
    const bool has_addends = header.sh_type == SHT_RELA;
    for (const std::uint64_t offset :
         has_addends ? elf.entries<Elf64_Rela>(table) : elf.entries<Elf64_Rel>(table)) {
      const auto entry = elf.read<Elf64_Rel>(offset);
      if (ELF64_R_SYM(entry.r_info) >= symbol_count) {
        throw InputError("damaged cubin: a relocation's symbol is missing");
      }
      relocations.push_back(
          {.table = table,
           .entry_offset = offset,
           .section = header.sh_info,
           .offset = entry.r_offset,
           .type = static_cast<std::uint32_t>(ELF64_R_TYPE(entry.r_info)),
           .symbol = static_cast<std::uint32_t>(ELF64_R_SYM(entry.r_info)),
           .addend = has_addends ? std::optional(elf.read<std::uint64_t>(offset + sizeof(entry)))
                                 : std::nullopt});
    }
  }
  return relocations;
}

std::optional<AddressField> address_field(const Elf& elf, const RelocationEntry& relocation) {
  const auto* known = std::ranges::find(relocation_types, relocation.type, &RelocationType::type);
  if (known == relocation_types.end()) return std::nullopt;
  AddressField field = known->field;
  const std::uint64_t size = elf.contents(relocation.section).size();
  if (relocation.offset > size || field.offset + field.bytes > size - relocation.offset) {
    throw InputError("damaged cubin: a relocation lies beyond its section");
  }
  field.offset += elf.section(relocation.section).sh_offset + relocation.offset;
  return field;
}

std::uint64_t read_number(const Elf& elf, std::uint64_t offset, std::uint32_t bytes) {
  std::uint64_t number = 0;
  for (std::uint32_t at = 0; at < bytes; ++at) {
    number |= std::uint64_t{elf.read<std::uint8_t>(offset + at)} << 8 * at;
  }
  return number;
}

void write_number(Elf& elf, std::uint64_t offset, std::uint32_t bytes, std::uint64_t number) {
  for (std::uint32_t at = 0; at < bytes; ++at) {
    elf.update<std::uint8_t>(offset + at, [&](std::uint8_t& byte) {
      byte = static_cast<std::uint8_t>(number >> 8 * at);
    });
  }
}

}  // namespace tuner::tracer::nvidia
