#include "tracer/elf/elf.hpp"

#include <algorithm>

#include "platform/errors.hpp"

namespace tuner::tracer {

Elf::Elf(Bytes bytes) : bytes_(std::move(bytes)) {
  if (!bytes_.starts_with(ELFMAG)) throw InputError("not an ELF file");
  const Elf64_Ehdr head = header();
  if (head.e_ident[EI_CLASS] != ELFCLASS64 || head.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw InputError("not a 64-bit little-endian ELF file");
  }
  slice(head.e_shoff, head.e_shnum * sizeof(Elf64_Shdr));
  slice(head.e_phoff, head.e_phnum * sizeof(Elf64_Phdr));
  ReadingBudget budget(*this);
  for (std::uint32_t index = 0; index < head.e_shnum; ++index) {
    const std::string_view name = section_name(index);
    budget.spend(name.size());
    sections_by_name_.emplace_back(std::hash<std::string_view>()(name), index);
  }
  std::ranges::sort(sections_by_name_);
}

std::optional<std::size_t> Elf::size_in_memory(const void* image) {
  if (std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) != 0) return std::nullopt;
  Elf64_Ehdr head{};
  std::memcpy(&head, image, sizeof(head));
  // NVIDIA's tools write the two header tables last.
  return std::max(head.e_shoff + head.e_shnum * sizeof(Elf64_Shdr),
                  head.e_phoff + head.e_phnum * sizeof(Elf64_Phdr));
}

std::string_view Elf::slice(std::uint64_t offset, std::uint64_t size) const {
  if (offset > bytes_.size() || size > bytes_.size() - offset) {
    throw InputError("damaged ELF file: it refers to bytes beyond its end");
  }
  return std::string_view(bytes_).substr(offset, size);
}

std::uint64_t Elf::section_header_offset(std::uint32_t index) const {
  if (index >= section_count()) throw InputError("damaged ELF file: a section is missing");
  return header().e_shoff + index * sizeof(Elf64_Shdr);
}

std::vector<Elf64_Phdr> Elf::segments() const {
  std::vector<Elf64_Phdr> all(header().e_phnum);
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[index] = read<Elf64_Phdr>(header().e_phoff + index * sizeof(Elf64_Phdr));
  }
  return all;
}

Elf64_Shdr Elf::section(std::uint32_t index) const {
  return read<Elf64_Shdr>(section_header_offset(index));
}

std::string_view Elf::contents(std::uint32_t index) const {
  const Elf64_Shdr entry = section(index);
  return entry.sh_type == SHT_NOBITS ? std::string_view() : slice(entry.sh_offset, entry.sh_size);
}

std::optional<std::uint32_t> Elf::find_section(std::string_view name) const {
  const std::size_t hash = std::hash<std::string_view>()(name);
  for (auto entry = std::ranges::lower_bound(sections_by_name_, std::pair(hash, 0U));
       entry != sections_by_name_.end() && entry->first == hash; ++entry) {
    if (section_name(entry->second) == name) return entry->second;
  }
  return std::nullopt;
}

std::string_view Elf::section_name(std::uint32_t index) const {
  return string_at(header().e_shstrndx, section(index).sh_name);
}

std::string_view Elf::string_at(std::uint32_t string_section, std::uint32_t offset) const {
  const std::string_view strings = contents(string_section);
  const std::size_t end = strings.find('\0', offset);
  if (end == std::string_view::npos) throw InputError("damaged ELF file: a name has no end");
  return strings.substr(offset, end - offset);
}

void Elf::grow_section(std::uint32_t index, std::string_view new_contents) {
  constexpr std::uint64_t largest_alignment = 1 << 16;
  const std::uint64_t start = section(index).sh_offset;
  const std::uint64_t old_size = contents(index).size();
  if (old_size == 0 || new_contents.size() < old_size) {
    throw InputError("damaged ELF file: a section has the wrong size");
  }
  std::uint64_t alignment = 1;
  for (std::uint32_t at = 0; at < section_count(); ++at) {
    const Elf64_Shdr other = section(at);
    if (other.sh_offset > start && other.sh_type != SHT_NOBITS) {
      alignment = std::max(alignment, other.sh_addralign);
    }
  }
  if (alignment > largest_alignment) throw InputError("damaged ELF file: an absurd alignment");
  const std::uint64_t growth =
      (new_contents.size() - old_size + alignment - 1) / alignment * alignment;
  const auto shift = [&](std::uint64_t& offset) {
    if (offset >= start + old_size) offset += growth;
  };
  const Elf64_Ehdr head = header();
  for (std::uint32_t at = 0; at < head.e_shnum; ++at) {
    update_section(at, [&](Elf64_Shdr& entry) {
      shift(entry.sh_offset);
      if (at == index) entry.sh_size = new_contents.size();
    });
  }
  for (std::uint32_t at = 0; at < head.e_phnum; ++at) {
    update<Elf64_Phdr>(head.e_phoff + at * sizeof(Elf64_Phdr), [&](Elf64_Phdr& segment) {
      if (segment.p_offset <= start && start < segment.p_offset + segment.p_filesz) {
        segment.p_filesz += growth;
        segment.p_memsz += growth;
      }
      shift(segment.p_offset);
    });
  }
  update<Elf64_Ehdr>(0, [&](Elf64_Ehdr& moved) {
    shift(moved.e_shoff);
    shift(moved.e_phoff);
  });
  bytes_.insert(start + old_size, growth, '\0');
  bytes_.replace(start, new_contents.size(), new_contents);
}

void ReadingBudget::spend(std::uint64_t bytes) {
  if (bytes > left_bytes_) throw InputError("damaged ELF file: its tables overlap");
  left_bytes_ -= bytes;
}

}  // namespace tuner::tracer
