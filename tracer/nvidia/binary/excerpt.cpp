#include "tracer/nvidia/binary/excerpt.hpp"

#include <array>
#include <vector>

#include "tracer/nvidia/binary/attributes.hpp"
#include "tracer/nvidia/binary/symbols.hpp"

namespace tuner::tracer::nvidia {
namespace {

template <class T>
void append(Bytes& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

std::vector<bool> sections_to_drop(const Elf& elf, const std::set<std::uint32_t>& kept_code) {
  std::vector<bool> dropped(elf.section_count());
  for (std::uint32_t index = 0; index < dropped.size(); ++index) {
    const std::string_view name = elf.section_name(index);
    dropped[index] =
        (elf.section(index).sh_flags & SHF_EXECINSTR) != 0 && !kept_code.contains(index);
    for (const char* prefix :
         {".debug", ".nv_debug", ".nv.merc", ".nv.capmerc", ".nv.callgraph", ".nv.prototype"}) {
      if (name.starts_with(prefix)) dropped[index] = true;
    }
  }
  // Two passes drop a function's attribute and constant sections, and then their relocations.
  for (int level = 0; level < 2; ++level) {
    for (std::uint32_t index = 0; index < dropped.size(); ++index) {
      const Elf64_Shdr header = elf.section(index);
      const bool has_owner = header.sh_type != SHT_SYMTAB && header.sh_type != SHT_NOTE &&
                             (header.sh_flags & SHF_EXECINSTR) == 0;
      if (has_owner && header.sh_info < dropped.size() && dropped[header.sh_info]) {
        dropped[index] = true;
      }
    }
  }
  return dropped;
}

Bytes symbol_table(const std::vector<Symbol>& symbols, const std::vector<bool>& dropped) {
  Bytes table;
  for (const Symbol& symbol : symbols) {
    Elf64_Sym entry = symbol.entry;
    if (entry.st_shndx < dropped.size() && dropped[entry.st_shndx]) {
      entry = {};
      if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_SECTION) {
        entry.st_name = symbol.entry.st_name;
        entry.st_info = ELF64_ST_INFO(STB_GLOBAL, ELF64_ST_TYPE(symbol.entry.st_info));
      }
    }
    append(table, entry);
  }
  return table;
}

/// Keeps only the counts of `functions`, since nvdisasm rejects attributes of external functions.
Bytes register_counts(const Elf& elf, const std::set<std::uint32_t>& functions) {
  using Record = std::array<std::uint32_t, 3>;  // The head, the symbol and its count.
  Bytes records;
  for (const Attribute& attribute : read_attributes(elf, ".nv.info")) {
    if (attribute.id != Attribute::register_count) continue;
    const auto record = elf.read<Record>(attribute.payload_offset - sizeof(std::uint32_t));
    if (functions.contains(record[1])) append(records, record);
  }
  return records;
}

}  // namespace

Cubin excerpt(const Cubin& cubin, const std::set<std::uint32_t>& functions) {
  constexpr std::size_t alignment = 128;
  const Elf& elf = cubin.elf();
  const std::vector<Symbol> symbols = read_symbols(elf);
  std::set<std::uint32_t> kept_code;
  for (const std::uint32_t function : functions) {
    kept_code.insert(symbols.at(function).entry.st_shndx);
  }
  const std::vector<bool> dropped = sections_to_drop(elf, kept_code);

  ReadingBudget budget(elf);
  Elf64_Ehdr head = elf.header();
  Bytes file(alignment, '\0');
  Bytes headers(sizeof(Elf64_Shdr), '\0');
  for (std::uint32_t index = 1; index < dropped.size(); ++index) {
    Elf64_Shdr header{};
    if (!dropped[index]) {
      header = elf.section(index);
      header.sh_offset = file.size();
      budget.spend(elf.contents(index).size());
      if (index == elf.find_section(".symtab")) {
        file += symbol_table(symbols, dropped);
      } else if (index == elf.find_section(".nv.info")) {
        file += register_counts(elf, functions);
      } else {
        file += elf.contents(index);
      }
      if (header.sh_type != SHT_NOBITS) header.sh_size = file.size() - header.sh_offset;
      file.resize((file.size() + alignment - 1) / alignment * alignment);
    }
    append(headers, header);
  }
  head.e_shoff = file.size();
  head.e_phoff = 0;
  head.e_phnum = 0;
  std::memcpy(file.data(), &head, sizeof(head));
  return Cubin(file + headers);
}

}  // namespace tuner::tracer::nvidia
