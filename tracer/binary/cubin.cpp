#include "tracer/binary/cubin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "platform/errors.hpp"
#include "tracer/binary/attributes.hpp"

namespace tuner::tracer {
namespace {

constexpr std::uint8_t entry_point_flag = 0x10;  // STO_CUDA_ENTRY, in a symbol's st_other.

struct RegisterCount {
  std::uint32_t symbol;
  std::uint32_t count;
};

/// The file offsets of all functions' RegisterCounts.
std::vector<std::uint64_t> register_count_fields(const Elf& elf) {
  std::vector<std::uint64_t> fields;
  for (const Attribute& attribute : read_attributes(elf, ".nv.info")) {
    if (attribute.id == Attribute::register_count) fields.push_back(attribute.payload_offset);
  }
  return fields;
}

void change_register_counts(Elf& elf, const std::function<void(RegisterCount&)>& change) {
  for (const std::uint64_t field : register_count_fields(elf)) {
    elf.update<RegisterCount>(field, change);
  }
}

std::uint32_t symbol_table(const Elf& elf) {
  const auto index = elf.find_section(".symtab");
  if (!index) throw InputError("damaged cubin: it has no symbol table");
  return *index;
}

std::vector<Attribute> attributes_of(const Elf& elf, const Kernel& kernel) {
  return read_attributes(elf, ".nv.info." + kernel.name);
}

/// The file offsets of the code offsets in the kernel's attributes.
std::vector<std::uint64_t> offset_fields(const Elf& elf, const Kernel& kernel) {
  std::vector<std::uint64_t> all;
  for (const Attribute& attribute : attributes_of(elf, kernel)) {
    const auto fields = code_offset_fields(attribute);
    if (!fields) throw std::logic_error("the kernel has an immovable reference");
    all.insert(all.end(), fields->begin(), fields->end());
  }
  return all;
}

/// The file offsets of the relocations that patch the kernel's code.
std::vector<std::uint64_t> relocations_in(const Elf& elf, const Kernel& kernel) {
  const auto index = elf.find_section(".rela.text." + kernel.name);
  return index ? elf.entries<Elf64_Rela>(*index) : std::vector<std::uint64_t>();
}

}  // namespace

Cubin::Cubin(Bytes bytes) : elf_(std::move(bytes)) {
  if (elf_.header().e_machine != EM_CUDA) throw InputError("an ELF file, but not a cubin");
  std::map<std::uint32_t, std::uint32_t> register_counts;
  for (const std::uint64_t field : register_count_fields(elf_)) {
    const auto entry = elf_.read<RegisterCount>(field);
    register_counts[entry.symbol] = entry.count;
  }
  const std::uint32_t table = symbol_table(elf_);
  std::uint32_t index = 0;
  for (const std::uint64_t offset : elf_.entries<Elf64_Sym>(table)) {
    const auto symbol = elf_.read<Elf64_Sym>(offset);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & entry_point_flag) != 0 &&
        symbol.st_shndx != SHN_UNDEF) {
      kernels_.push_back({.name = elf_.string_at(elf_.section(table).sh_link, symbol.st_name),
                          .symbol = index,
                          .section = symbol.st_shndx,
                          .register_count = register_counts[index]});
    }
    ++index;
  }
}

std::uint32_t Cubin::sm_version() const {
  // CUDA 13 moved the version from the flags' first byte to their second.
  const Elf64_Ehdr header = elf_.header();
  return (header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xff;
}

const Kernel* Cubin::find_kernel(std::string_view name) const {
  const auto found = std::ranges::find(kernels_, name, &Kernel::name);
  return found == kernels_.end() ? nullptr : &*found;
}

std::optional<std::string> Cubin::immovable_reference(const Kernel& kernel) const {
  for (const Attribute& attribute : attributes_of(elf_, kernel)) {
    if (!code_offset_fields(attribute)) return fmt::format("attribute {:#04x}", attribute.id);
  }
  const std::vector<std::uint64_t> symbols = elf_.entries<Elf64_Sym>(symbol_table(elf_));
  for (const std::uint64_t offset : relocations_in(elf_, kernel)) {
    const std::uint64_t symbol = ELF64_R_SYM(elf_.read<Elf64_Rela>(offset).r_info);
    if (symbol >= symbols.size() ||
        elf_.read<Elf64_Sym>(symbols[symbol]).st_shndx == kernel.section) {
      return "a relocation against the kernel's own code";
    }
  }
  const auto without_addends = elf_.find_section(".rel.text." + kernel.name);
  if (without_addends && !elf_.contents(*without_addends).empty()) return "a REL relocation";
  return std::nullopt;
}

std::vector<std::uint64_t> Cubin::attribute_offsets(const Kernel& kernel) const {
  std::vector<std::uint64_t> offsets = offset_fields(elf_, kernel);
  for (std::uint64_t& offset : offsets) offset = elf_.read<std::uint32_t>(offset);
  return offsets;
}

Bytes Cubin::with_register_counts_at_most(std::uint32_t limit) const {
  Elf elf = elf_;
  change_register_counts(elf,
                         [&](RegisterCount& entry) { entry.count = std::min(entry.count, limit); });
  return elf.bytes();
}

Bytes Cubin::with_code(const Kernel& kernel, std::string_view code, const Relocation& moved) const {
  Elf elf = elf_;
  for (const std::uint64_t field : offset_fields(elf_, kernel)) {
    elf.update<std::uint32_t>(field, [&](std::uint32_t& offset) {
      offset = static_cast<std::uint32_t>(moved.instruction(offset));
    });
  }
  change_register_counts(elf, [&](RegisterCount& entry) {
    if (entry.symbol == kernel.symbol) entry.count = kernel.register_count;
  });
  for (const std::uint64_t offset : relocations_in(elf_, kernel)) {
    elf.update<Elf64_Rela>(
        offset, [&](Elf64_Rela& entry) { entry.r_offset = moved.instruction(entry.r_offset); });
  }
  const std::uint64_t old_size = this->code(kernel).size();
  for (const std::uint64_t offset : elf_.entries<Elf64_Sym>(symbol_table(elf_))) {
    elf.update<Elf64_Sym>(offset, [&](Elf64_Sym& symbol) {
      if (symbol.st_shndx != kernel.section || symbol.st_size == 0) return;
      const std::uint64_t old_end = symbol.st_value + symbol.st_size;
      if (symbol.st_value != 0) symbol.st_value = moved.landing(symbol.st_value);
      symbol.st_size =
          (old_end == old_size ? code.size() : moved.landing(old_end)) - symbol.st_value;
    });
  }
  elf.grow_section(kernel.section, code);
  return elf.bytes();
}

}  // namespace tuner::tracer
