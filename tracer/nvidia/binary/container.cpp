#include "tracer/nvidia/binary/container.hpp"

#include <zstd.h>

#include <cstring>

#include "platform/compression.hpp"
#include "platform/errors.hpp"
#include "tracer/elf/archive.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Packing = Container::Entry::Packing;

// NVIDIA does not document these layouts. They are as nvcc 13 and its libraries write them.
constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
constexpr std::string_view wrapper_magic = "\xb1\x43\x62\x46";

/// What nvcc's start-up code registers, in the section `.nvFatBinSegment`.
struct FatbinWrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const void* fatbin;
};

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t entries_bytes;
};

struct EntryHeader {
  static constexpr std::uint16_t ptx_kind = 1;
  static constexpr std::uint16_t cubin_kind = 2;
  static constexpr std::uint64_t lz4_flag = 0x2000;
  static constexpr std::uint64_t zstd_flag = 0x8000;

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes;
  std::uint32_t unknown_20;
  std::uint32_t code_version;
  std::uint32_t sm_version;
  std::uint64_t unknown_32;
  std::uint64_t flags;
  std::uint64_t unknown_48;
  std::uint64_t unpacked_bytes;
};

/// Removes and returns the first `size` bytes.
std::string_view take(std::string_view& rest, std::uint64_t size) {
  if (size > rest.size()) throw InputError("damaged fatbin: it refers to bytes beyond its end");
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

/// A header states its own length, which may exceed the size of the struct.
template <class Header>
Header take_header(std::string_view& rest) {
  Header header{};
  take(rest, sizeof(header)).copy(reinterpret_cast<char*>(&header), sizeof(header));
  take(rest, header.header_bytes - sizeof(header));
  return header;
}

/// Whether the entries, as their headers give their lengths, fill exactly these bytes.
bool are_whole(std::string_view entries) {
  try {
    while (!entries.empty()) take(entries, take_header<EntryHeader>(entries).padded_bytes);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Extracts the fatbins in `data`. The magic number can occur by chance, so each is validated.
Bytes find_fatbins(std::string_view data, ReadingBudget& budget) {
  budget.spend(data.size());
  Bytes found;
  for (std::size_t at = 0; (at = data.find(fatbin_magic)) != std::string_view::npos;) {
    data.remove_prefix(at);
    FatbinHeader header{};
    const std::size_t start = data.copy(reinterpret_cast<char*>(&header), sizeof(header));
    std::size_t passed = fatbin_magic.size();
    if (header.version == 1 && header.header_bytes == sizeof(header) && start == sizeof(header) &&
        header.entries_bytes <= data.size() - start) {
      budget.spend(header.entries_bytes);
      if (are_whole(data.substr(start, header.entries_bytes))) {
        passed = start + header.entries_bytes;
        found += data.substr(0, passed);
      }
    }
    data.remove_prefix(passed);
  }
  return found;
}

/// Stops at a NUL byte, so it does not read past the end of a short string.
bool begins_with(const void* image, std::string_view magic) {
  return std::string_view(static_cast<const char*>(image),
                          strnlen(static_cast<const char*>(image), magic.size())) == magic;
}

template <class T>
T read_memory(const void* address) {
  T value{};
  std::memcpy(&value, address, sizeof(value));
  return value;
}

const void* unwrapped(const void* image) {
  if (!begins_with(image, wrapper_magic)) return image;
  const void* fatbin = read_memory<FatbinWrapper>(image).fatbin;
  if (fatbin == nullptr) throw InputError("a fatbin wrapper that points to nothing");
  return fatbin;
}

/// Only comments may come before the `.version` directive.
bool is_ptx(std::string_view text) {
  for (std::size_t at = 0;
       (at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    const std::string_view rest = text.substr(at);
    if (!rest.starts_with("//") && !rest.starts_with("/*")) return rest.starts_with(".version");
    const std::string_view end = rest[1] == '/' ? "\n" : "*/";
    at = text.find(end, at + 2);
    if (at != std::string_view::npos) at += end.size();
  }
  return false;
}

}  // namespace

Container::Container(Bytes file) {
  if (file.starts_with(fatbin_magic)) {
    bytes_ = std::move(file);
  } else if (is_archive(file)) {
    for (const std::string_view member : archive_members(file)) {
      if (member.starts_with(ELFMAG)) take_fatbins_of(Elf(Bytes(member)));
    }
  } else if (file.starts_with(ELFMAG)) {
    Elf elf(std::move(file));
    if (elf.header().e_machine == EM_CUDA) {
      bytes_ = std::move(elf).release();
      entries_.push_back(
          {Cubin(bytes_).sm_version(), Packing::plain, 0, bytes_.size(), bytes_.size()});
      return;
    }
    take_fatbins_of(elf);
  } else if (is_ptx(file)) {
    holds_ptx_ = true;
  } else {
    throw InputError("not a cubin, a fatbin or an ELF program");
  }
  read_fatbins();
}

bool Container::may_start_with(std::string_view head) {
  return head.starts_with(fatbin_magic) || is_archive(head) || head.starts_with(ELFMAG);
}

std::optional<std::size_t> Container::size_in_memory(const void* image) {
  const void* fatbin = unwrapped(image);
  if (!begins_with(fatbin, fatbin_magic)) return std::nullopt;
  const auto header = read_memory<FatbinHeader>(fatbin);
  return header.header_bytes + header.entries_bytes;
}

Container Container::from_memory(const void* image) {
  constexpr std::size_t largest_bytes = std::size_t{1} << 32;
  const char* start = static_cast<const char*>(unwrapped(image));
  auto size = size_in_memory(image);
  if (!size) size = Elf::size_in_memory(start);
  if (size > largest_bytes) throw InputError("damaged binary: it states an absurd length");
  return Container(size ? Bytes(start, *size) : Bytes(start));
}

void Container::take_fatbins_of(const Elf& host) {
  // An object file that has not been device-linked has only `__nv_relfatbin`.
  const auto linked = host.find_section(".nv_fatbin");
  const auto unlinked = host.find_section("__nv_relfatbin");
  if (const auto section = linked ? linked : unlinked) bytes_ += host.contents(*section);

  // CuTe DSL puts its fatbins in `.lrodata`, and cuBLAS and cuDNN some in `.cask_resource`.
  ReadingBudget budget(host);
  for (std::uint32_t index = 0; index < host.section_count(); ++index) {
    const Elf64_Shdr section = host.section(index);
    if (index != linked && index != unlinked && section.sh_type == SHT_PROGBITS &&
        (section.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC) {
      bytes_ += find_fatbins(host.contents(index), budget);
    }
  }
}

void Container::read_fatbins() {
  // The linker may put zeros between the fatbins of different object files.
  std::string_view rest = bytes_;
  for (std::size_t gap = 0; (gap = rest.find_first_not_of('\0')) != std::string_view::npos;) {
    rest.remove_prefix(gap);
    if (!rest.starts_with(fatbin_magic)) throw InputError("damaged fatbin: a header is missing");
    const auto fatbin = take_header<FatbinHeader>(rest);
    for (std::string_view entries = take(rest, fatbin.entries_bytes); !entries.empty();) {
      const auto header = take_header<EntryHeader>(entries);
      std::string_view payload = take(entries, header.padded_bytes);
      holds_ptx_ = holds_ptx_ || header.kind == EntryHeader::ptx_kind;
      if (header.kind != EntryHeader::cubin_kind) continue;
      Packing packing = Packing::plain;
      if ((header.flags & EntryHeader::lz4_flag) != 0) packing = Packing::lz4;
      if ((header.flags & EntryHeader::zstd_flag) != 0) packing = Packing::zstd;
      const std::string_view packed =
          packing == Packing::plain ? payload : take(payload, header.compressed_bytes);
      entries_.push_back({header.sm_version, packing,
                          static_cast<std::size_t>(packed.data() - bytes_.data()), packed.size(),
                          header.unpacked_bytes});
    }
  }
}

Cubin Container::unpack(const Entry& entry) const {
  const std::string_view packed = std::string_view(bytes_).substr(entry.offset, entry.packed_bytes);
  if (entry.packing == Packing::zstd) {
    if (ZSTD_getFrameContentSize(packed.data(), packed.size()) != entry.unpacked_bytes) {
      throw InputError("damaged fatbin: a cubin's size is wrong");
    }
    return Cubin(decompress(packed));
  }
  if (entry.packing == Packing::lz4) {
    return Cubin(decompress_lz4_block(packed, entry.unpacked_bytes));
  }
  return Cubin(Bytes(packed));
}

}  // namespace tuner::tracer::nvidia
