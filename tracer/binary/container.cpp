#include "tracer/binary/container.hpp"

#include "platform/compression.hpp"
#include "platform/errors.hpp"

namespace tuner::tracer {
namespace {

using Packing = Container::Entry::Packing;

// NVIDIA does not document these layouts. They are as nvcc 13 and its libraries write them.
constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t entries_bytes;
};

struct EntryHeader {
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

/// A header states its own length, which may exceed what is known of it.
template <class Header>
Header take_header(std::string_view& rest) {
  Header header{};
  take(rest, sizeof(header)).copy(reinterpret_cast<char*>(&header), sizeof(header));
  take(rest, header.header_bytes - sizeof(header));
  return header;
}

}  // namespace

Container::Container(Bytes file) {
  if (file.starts_with(fatbin_magic)) {
    bytes_ = std::move(file);
    read_fatbins();
    return;
  }
  if (!file.starts_with(ELFMAG)) throw InputError("not a cubin, a fatbin or an ELF program");
  const Elf elf(std::move(file));
  if (elf.header().e_machine == EM_CUDA) {
    bytes_ = elf.bytes();
    entries_.push_back(
        {Cubin(bytes_).sm_version(), Packing::plain, 0, bytes_.size(), bytes_.size()});
  } else if (const auto section = elf.find_section(".nv_fatbin")) {
    bytes_ = elf.contents(*section);
    read_fatbins();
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
  if (entry.packing == Packing::zstd) return Cubin(decompress(packed));
  if (entry.packing == Packing::lz4) {
    return Cubin(decompress_lz4_block(packed, entry.unpacked_bytes));
  }
  return Cubin(Bytes(packed));
}

}  // namespace tuner::tracer
