#include "tracer/nvidia/binary/code_pointers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>

#include "platform/errors.hpp"
#include "tracer/nvidia/binary/attributes.hpp"
#include "tracer/nvidia/binary/symbols.hpp"

namespace tuner::tracer::nvidia {
namespace {

using enum CodePointer::Kind;

constexpr std::size_t constant_bank_bytes = 1 << 16;

/// R_CUDA_FUNC_DESC_64 and its two halves: the handle by which the device launches a kernel.
bool names_descriptor(const RelocationEntry& relocation) {
  return relocation.type == 0x23 || relocation.type == 0x3e || relocation.type == 0x3f;
}

class Finder {
 public:
  Finder(const Elf& elf, const Kernel& kernel)
      : elf_(elf),
        kernel_(kernel),
        symbols_(read_symbols(elf)),
        bank_(elf.find_section(".nv.constant2." + kernel.name)) {}

  CodePointers find(bool has_function_table) && {
    if (bank_ && elf_.contents(*bank_).size() > constant_bank_bytes) {
      throw InputError("damaged cubin: a constant bank is too large");
    }
    check_overlaps();
    in_attributes();
    in_symbols();
    in_relocations();
    in_jump_tables();
    if (has_function_table) in_function_table();
    return std::move(found_);
  }

 private:
  void add(CodePointer::Kind kind, std::string_view holder, std::uint64_t field,
           std::uint32_t bytes, std::uint64_t base = 0) {
    found_.pointers.push_back(
        {kind, holder, field, bytes, base + read_number(elf_, field, bytes), base});
  }

  void refuse(std::string what) {
    if (!found_.obstacle) found_.obstacle = std::move(what);
  }

  /// The Mercury copies of data sections may overlap the originals. None has been seen over code.
  void check_overlaps() {
    const Elf64_Shdr code = elf_.section(kernel_.section);
    for (std::uint32_t index = 0; index < elf_.section_count(); ++index) {
      const Elf64_Shdr other = elf_.section(index);
      if (index != kernel_.section && other.sh_type != SHT_NOBITS && other.sh_size != 0 &&
          other.sh_offset < code.sh_offset + code.sh_size &&
          code.sh_offset < other.sh_offset + other.sh_size) {
        refuse("another section in the same bytes");
        return;
      }
    }
  }

  void in_attributes() {
    for (const Attribute& attribute : read_attributes(elf_, ".nv.info." + kernel_.name)) {
      const auto fields = code_offset_fields(elf_, attribute);
      if (!fields) {
        refuse(fmt::format("attribute {:#04x}", attribute.id));
        return;
      }
      for (const std::uint64_t field : *fields) add(instruction, "an attribute", field, 4);
      for (const BranchFields& branch : branch_fields(elf_, attribute)) {
        for (const std::uint64_t field : branch.targets) add(jump_target, "an attribute", field, 4);
      }
    }
  }

  void in_symbols() {
    for (const Symbol& symbol : symbols_) {
      if (symbol.entry.st_shndx != kernel_.section) continue;
      add(boundary, "a symbol", symbol.entry_offset + offsetof(Elf64_Sym, st_value), 8);
      add(boundary, "a symbol", symbol.entry_offset + offsetof(Elf64_Sym, st_size), 8,
          symbol.entry.st_value);
      if (symbol.is_defined_function() && symbol.entry.st_value != 0) {
        functions_.insert(symbol.entry.st_value);
      }
    }
  }

  void in_relocations() {
    for (const RelocationEntry& relocation : read_relocations(elf_)) {
      if (relocation.section == kernel_.section) {
        add(relocated_instruction, "a relocation", relocation.entry_offset, 8);
      }
      const Elf64_Sym& symbol = symbols_[relocation.symbol].entry;
      if (symbol.st_shndx != kernel_.section) continue;
      if (relocation.section == bank_) {
        refuse("a relocated table in its constant bank");
        return;
      }
      if (relocation.addend) {
        add(address, "a relocation", relocation.entry_offset + offsetof(Elf64_Rela, r_addend), 8,
            symbol.st_value);
        continue;
      }
      if (names_descriptor(relocation)) continue;
      const auto field = address_field(elf_, relocation);
      if (!field || read_number(elf_, field->offset, field->bytes) != 0) {
        refuse(fmt::format("a REL relocation of type {:#x} into it", relocation.type));
        return;
      }
    }
  }

  /// The attribute lists each table's entries but not its place in the constant bank, so the bank
  /// is searched for them. Longer tables go first, since a short table may be part of a longer one.
  void in_jump_tables() {
    std::map<Bytes, std::size_t> branches_by_table;
    for (const JumpTable& table : read_jump_tables(elf_, kernel_)) {
      ++branches_by_table[Bytes(reinterpret_cast<const char*>(table.targets.data()),
                                table.targets.size() * sizeof(std::uint32_t))];
    }
    std::vector<std::pair<Bytes, std::size_t>> tables(branches_by_table.begin(),
                                                      branches_by_table.end());
    std::ranges::sort(tables, std::greater(), [](const auto& table) { return table.first.size(); });
    for (const auto& [contents, branches] : tables) {
      const std::size_t copies = claim_copies(contents);
      if (copies == 0) {
        refuse("a jump table that is not in its constant bank");
        return;
      }
      if (copies > branches) {
        refuse("constants that look like one of its jump tables");
        return;
      }
    }
    for (const std::uint64_t field : claimed_) add(jump_target, "a jump table", field, 4);
  }

  std::size_t claim_copies(std::string_view table) {
    if (!bank_ || table.empty()) return 0;
    const std::string_view bank = elf_.contents(*bank_);
    const std::uint64_t start = elf_.section(*bank_).sh_offset;
    std::size_t copies = 0;
    for (std::size_t at = 0; (at = bank.find(table, at)) != std::string_view::npos; ++at) {
      const auto next_claimed = claimed_.lower_bound(start + at);
      if (at % 4 != 0 ||
          (next_claimed != claimed_.end() && *next_claimed < start + at + table.size())) {
        continue;
      }
      ++copies;
      for (std::uint64_t field = start + at; field < start + at + table.size(); field += 4) {
        claimed_.insert(field);
      }
    }
    return copies;
  }

  /// No attribute describes the function table. It starts with a 1, for the null pointer, followed
  /// by the 64-bit offsets of the functions that were copied into the kernel's section.
  void in_function_table() {
    std::size_t tables = 0;
    bool inside = false;
    std::uint64_t before = 0;
    for (const std::uint64_t field :
         bank_ ? elf_.entries<std::uint64_t>(*bank_) : std::vector<std::uint64_t>()) {
      const auto value = elf_.read<std::uint64_t>(field);
      const bool names_function = functions_.contains(value) && !claimed_.contains(field);
      if (names_function && !inside) {
        if (before != 1) {
          refuse("a function's offset outside its table of functions");
          return;
        }
        ++tables;
      }
      if (names_function) add(boundary, "a table of functions", field, 8);
      inside = names_function;
      before = value;
    }
    if (tables != 1) refuse("a table of functions that cannot be found");
  }

  const Elf& elf_;
  const Kernel& kernel_;
  std::vector<Symbol> symbols_;
  std::optional<std::uint32_t> bank_;  ///< The compiler's own constants for this kernel.
  std::set<std::uint64_t> functions_;
  std::set<std::uint64_t> claimed_;  ///< The file offsets of the jump table entries found.
  CodePointers found_;
};

}  // namespace

CodePointers find_code_pointers(const Elf& elf, const Kernel& kernel, bool has_function_table) {
  return Finder(elf, kernel).find(has_function_table);
}

std::vector<JumpTable> read_jump_tables(const Elf& elf, const Kernel& kernel) {
  std::vector<JumpTable> tables;
  for (const Attribute& attribute : read_attributes(elf, ".nv.info." + kernel.name)) {
    for (const BranchFields& fields : branch_fields(elf, attribute)) {
      JumpTable& table = tables.emplace_back(JumpTable{elf.read<std::uint32_t>(fields.branch), {}});
      for (const std::uint64_t field : fields.targets) {
        table.targets.push_back(elf.read<std::uint32_t>(field));
      }
    }
  }
  return tables;
}

}  // namespace tuner::tracer::nvidia
