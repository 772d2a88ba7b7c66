// A grown code object ends with a segment of new code, then its notes, then its section headers.
// Growing it again removes and rewrites the notes and the section headers.
#include "platform/json.hpp"
#include "tracer/amd/binary/code_object.hpp"
#include "tracer/amd/binary/metadata_note.hpp"

namespace tuner::tracer::amd {
namespace {

constexpr std::uint64_t page_bytes = 4096;
constexpr std::uint64_t kernel_alignment = 256;
/// The instruction cache prefetches up to this far past the code, and that range must be mapped.
constexpr std::uint64_t read_ahead_bytes = 1024;
constexpr std::uint32_t s_nop = 0xbf800000;

std::uint64_t aligned(std::uint64_t value, std::uint64_t step) {
  return (value + step - 1) / step * step;
}

template <class Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

struct ExtraSegment {
  std::size_t segment_index = 0;
  Elf64_Phdr segment{};
  bool exists = false;
};

/// The extra segment reuses the PT_GNU_STACK header, which means nothing to a GPU. The loader sizes
/// the image by its first and last loadable segments, so the extra one must come last.
ExtraSegment find_extra_segment(const Elf& elf) {
  const std::vector<Elf64_Phdr> segments = elf.segments();
  std::size_t last = 0;
  std::uint64_t end = 0;
  for (std::size_t index = 0; index < segments.size(); ++index) {
    if (segments[index].p_type != PT_LOAD) continue;
    last = index;
    end = std::max(end, segments[index].p_vaddr + segments[index].p_memsz);
  }
  for (std::size_t index = last; index < segments.size(); ++index) {
    if (segments[index].p_type != PT_GNU_STACK) continue;
    const std::uint64_t address = aligned(end, page_bytes);
    return {index,
            {PT_LOAD, PF_R | PF_X, aligned(elf.bytes().size(), page_bytes), address, address, 0, 0,
             page_bytes}};
  }
  const Elf64_Shdr section = elf.section(elf.section_count() - 1);
  if (segments.empty() || (section.sh_flags & SHF_EXECINSTR) == 0 ||
      section.sh_offset != segments[last].p_offset || section.sh_size != segments[last].p_filesz ||
      elf.contents(elf.section_count() - 1).empty()) {
    throw InputError("the code object has no spare program header");
  }
  return {last, segments[last], true};
}

Bytes notes_with_counts(const MetadataNote& note, const Kernel& kernel) {
  Json metadata = note.document();
  for (Json& entry : metadata["amdhsa.kernels"]) {
    if (entry[".name"] != kernel.name) continue;
    entry[".sgpr_count"] = kernel.scalars;
    entry[".vgpr_count"] = kernel.vectors;
  }
  return note.section_with(metadata);
}

/// Points the function's symbols at its new code. Returns the index of its old section.
std::uint16_t move_function(Elf& elf, std::uint64_t from, const Elf64_Sym& to) {
  std::uint16_t section = 0;
  ReadingBudget budget(elf);
  for (std::uint32_t table = 0; table < elf.section_count(); ++table) {
    const std::uint32_t type = elf.section(table).sh_type;
    if (type != SHT_DYNSYM && type != SHT_SYMTAB) continue;
    budget.spend(elf.contents(table).size());
    for (const std::uint64_t offset : elf.entries<Elf64_Sym>(table)) {
      elf.update<Elf64_Sym>(offset, [&](Elf64_Sym& symbol) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_value != from) return;
        section = std::exchange(symbol.st_shndx, to.st_shndx);
        symbol.st_value = to.st_value;
        symbol.st_size = to.st_size;
      });
    }
  }
  return section;
}

}  // namespace

std::uint64_t CodeObject::free_address() const {
  const Elf64_Phdr segment = find_extra_segment(elf_).segment;
  return segment.p_vaddr + segment.p_filesz;
}

Bytes CodeObject::with_code(Kernel changed, std::string_view code) const {
  const MetadataNote note(elf_);
  const Bytes notes = notes_with_counts(note, changed);
  auto [segment_index, segment, exists] = find_extra_segment(elf_);
  std::vector<Elf64_Shdr> sections;
  sections.reserve(elf_.section_count());
  for (std::uint32_t index = 0; index < elf_.section_count(); ++index) {
    sections.push_back(elf_.section(index));
  }
  if (!exists) sections.emplace_back();
  std::vector<Elf64_Phdr> segments = elf_.segments();

  Elf grown = elf_;
  const std::uint64_t address = free_address();
  const std::uint16_t old_section = move_function(
      grown, changed.address(),
      {0, 0, 0, static_cast<std::uint16_t>(sections.size() - 1), address, code.size()});
  changed.descriptor.entry_offset = static_cast<std::int64_t>(address - changed.descriptor_address);
  grown.update<Descriptor>(file_offset(changed.descriptor_address, sizeof(Descriptor)),
                           [&](Descriptor& descriptor) { descriptor = changed.descriptor; });

  Bytes file = std::move(grown).release();
  file.resize(segment.p_offset + segment.p_filesz);
  file += code;
  const std::uint64_t end = aligned(file.size() + read_ahead_bytes, kernel_alignment);
  while (file.size() < end) file += bytes_of(s_nop);
  segment.p_memsz = segment.p_filesz = file.size() - segment.p_offset;
  segments[segment_index] = segment;
  sections.back() = {.sh_name = elf_.section(old_section).sh_name,
                     .sh_type = SHT_PROGBITS,
                     .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                     .sh_addr = segment.p_vaddr,
                     .sh_offset = segment.p_offset,
                     .sh_size = segment.p_filesz,
                     .sh_link = 0,
                     .sh_info = 0,
                     .sh_addralign = kernel_alignment,
                     .sh_entsize = 0};

  // Only the host reads the notes, so they need not be loaded.
  Elf64_Shdr& note_section = sections[note.section];
  for (Elf64_Phdr& each : segments) {
    if (each.p_type != PT_NOTE || each.p_offset != note_section.sh_offset) continue;
    each = {PT_NOTE, PF_R, file.size(), 0, 0, notes.size(), 0, each.p_align};
  }
  note_section.sh_flags = note_section.sh_addr = 0;
  note_section.sh_offset = file.size();
  note_section.sh_size = notes.size();
  file += notes;
  file.resize(aligned(file.size(), alignof(Elf64_Shdr)));

  Elf64_Ehdr head = elf_.header();
  head.e_shoff = file.size();
  head.e_shnum = static_cast<std::uint16_t>(sections.size());
  for (const Elf64_Shdr& section : sections) file += bytes_of(section);
  file.replace(0, sizeof(head), bytes_of(head));
  for (std::uint64_t at = head.e_phoff; const Elf64_Phdr& each : segments) {
    file.replace(std::min<std::uint64_t>(at, file.size()), sizeof(each), bytes_of(each));
    at += sizeof(each);
  }
  return file;
}

}  // namespace tuner::tracer::amd
