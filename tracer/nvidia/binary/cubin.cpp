#include "tracer/nvidia/binary/cubin.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "platform/errors.hpp"
#include "tracer/nvidia/binary/attributes.hpp"
#include "tracer/nvidia/binary/symbols.hpp"

namespace tuner::tracer::nvidia {
namespace {

struct RegisterCount {
  std::uint32_t symbol;
  std::uint32_t count;
};

/// A code section's sh_info holds the symbol index in bits 0 to 23, and any register count above.
constexpr unsigned header_count_shift = 24;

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
  for (std::uint32_t index = 0; index < elf.section_count(); ++index) {
    elf.update_section(index, [&](Elf64_Shdr& header) {
      RegisterCount entry{header.sh_info % (1U << header_count_shift),
                          header.sh_info >> header_count_shift};
      if ((header.sh_flags & SHF_EXECINSTR) == 0 || entry.count == 0) return;
      change(entry);
      header.sh_info = entry.count << header_count_shift | entry.symbol;
    });
  }
}

std::uint32_t most_threads(const Elf& elf, const std::string& kernel, ReadingBudget& budget) {
  std::uint32_t threads = 0;
  for (const Attribute& attribute : read_attributes(elf, ".nv.info." + kernel)) {
    budget.spend(sizeof(std::uint32_t));
    if (attribute.id == Attribute::most_threads || attribute.id == Attribute::required_threads) {
      const auto [x, y, z] = elf.read<std::array<std::uint32_t, 3>>(attribute.payload_offset);
      threads = x * y * z;
    }
  }
  return threads;
}

}  // namespace

Cubin::Cubin(Bytes bytes) : elf_(std::move(bytes)) {
  if (elf_.header().e_machine != EM_CUDA) throw InputError("an ELF file, but not a cubin");
  std::map<std::uint32_t, std::uint32_t> register_counts;
  for (const std::uint64_t field : register_count_fields(elf_)) {
    const auto entry = elf_.read<RegisterCount>(field);
    register_counts[entry.symbol] = entry.count;
  }
  ReadingBudget budget(elf_);
  const std::vector<Symbol> symbols = read_symbols(elf_);
  for (std::uint32_t index = 0; index < symbols.size(); ++index) {
    if (!symbols[index].is_kernel()) continue;
    const std::string name(symbols[index].name);
    kernels_.push_back({.name = name,
                        .symbol = index,
                        .section = symbols[index].entry.st_shndx,
                        .register_count = register_counts[index],
                        .most_threads_per_block = most_threads(elf_, name, budget)});
    // The hand-scheduled kernels of NVIDIA's libraries state the count only in the section header.
    Kernel& kernel = kernels_.back();
    if (kernel.register_count == 0) {
      kernel.register_count = register_count_in_header(kernel).value_or(0);
    }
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
  return find_code_pointers(elf_, kernel, false).obstacle;
}

std::vector<std::uint64_t> Cubin::attribute_offsets(const Kernel& kernel) const {
  std::vector<std::uint64_t> offsets;
  for (const Attribute& attribute : read_attributes(elf_, ".nv.info." + kernel.name)) {
    for (const std::uint64_t field :
         code_offset_fields(elf_, attribute).value_or(std::vector<std::uint64_t>())) {
      offsets.push_back(elf_.read<std::uint32_t>(field));
    }
  }
  return offsets;
}

std::optional<std::uint32_t> Cubin::register_count_in_header(const Kernel& kernel) const {
  const std::uint32_t count = elf_.section(kernel.section).sh_info >> header_count_shift;
  return count == 0 ? std::nullopt : std::optional(count);
}

Bytes Cubin::with_register_counts_at_most(std::uint32_t limit) const {
  Elf elf = elf_;
  change_register_counts(elf,
                         [&](RegisterCount& entry) { entry.count = std::min(entry.count, limit); });
  return std::move(elf).release();
}

Bytes Cubin::with_code(const Kernel& kernel, std::string_view code, const Relocation& moved) const {
  const CodePointers found = find_code_pointers(elf_, kernel, moved.has_function_table);
  if (found.obstacle) throw InputError("the code cannot move, because of " + *found.obstacle);
  Elf elf = elf_;
  for (const CodePointer& pointer : found.pointers) {
    write_number(elf, pointer.field, pointer.field_bytes,
                 moved.new_offset(pointer.kind, pointer.offset) -
                     moved.new_offset(CodePointer::Kind::boundary, pointer.base));
  }
  change_register_counts(elf, [&](RegisterCount& entry) {
    if (entry.symbol == kernel.symbol) entry.count = kernel.register_count;
  });
  elf.grow_section(kernel.section, code);
  return std::move(elf).release();
}

}  // namespace tuner::tracer::nvidia
