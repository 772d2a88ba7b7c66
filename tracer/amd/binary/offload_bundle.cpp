// The layouts come from the clang-offload-bundler manual.
#include "tracer/amd/binary/offload_bundle.hpp"

#include "platform/compression.hpp"
#include "platform/errors.hpp"
#include "tracer/amd/binary/code_object.hpp"
#include "tracer/elf/archive.hpp"

namespace tuner::tracer::amd {
namespace {

using Visitor = std::function<void(std::string_view)>;

constexpr std::string_view plain_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_magic = "CCOB";
constexpr const char* section_name = ".hip_fatbin";

std::string_view slice(std::string_view all, std::uint64_t offset, std::uint64_t size) {
  if (offset > all.size() || size > all.size() - offset) {
    throw InputError("damaged offload bundle: it refers to bytes beyond its end");
  }
  return all.substr(offset, size);
}

/// Reads an integer that is `bytes` wide, and advances `at` past it.
std::uint64_t take(std::string_view all, std::uint64_t& at, std::uint64_t bytes) {
  std::uint64_t value = 0;
  slice(all, std::exchange(at, at + bytes), bytes).copy(reinterpret_cast<char*>(&value), bytes);
  return value;
}

/// `read_plain` and `read_compressed` return the bundle's length.
std::uint64_t read_plain(std::string_view bundle, const Visitor& visit) {
  if (!bundle.starts_with(plain_magic)) {
    throw InputError("damaged offload bundle: a header is missing");
  }
  std::uint64_t at = plain_magic.size();
  std::uint64_t end = 0;
  std::uint64_t all_bytes = 0;
  for (std::uint64_t left = take(bundle, at, 8); left > 0; --left) {
    const std::uint64_t offset = take(bundle, at, 8);
    const std::string_view entry = slice(bundle, offset, take(bundle, at, 8));
    const std::uint64_t name_bytes = take(bundle, at, 8);
    at += slice(bundle, at, name_bytes).size();
    end = std::max(end, offset + entry.size());
    all_bytes += entry.size();
    if (all_bytes > end) throw InputError("damaged offload bundle: its entries overlap");
    if (is_code_object(entry)) visit(entry);
  }
  return std::max(at, end);
}

std::uint64_t read_compressed(std::string_view bundle, const Visitor& visit) {
  constexpr std::uint64_t hash_bytes = 8;
  std::uint64_t at = compressed_magic.size();
  const std::uint64_t version = take(bundle, at, 2);
  const std::uint64_t method = take(bundle, at, 2);
  if (version < 1 || version > 3 || method > 1) {
    throw InputError("the offload bundle is compressed in a way that is not known");
  }
  const std::uint64_t width = version == 3 ? 8 : 4;
  const std::uint64_t length = version == 1 ? bundle.size() : take(bundle, at, width);
  const std::uint64_t unpacked_bytes = take(bundle, at, width);
  at += hash_bytes;
  const std::string_view packed = slice(bundle, at, length - at);
  read_plain(method == 0 ? decompress_zlib(packed, unpacked_bytes) : decompress(packed), visit);
  return length;
}

/// The linker puts zeros between the bundles of different object files.
void read_bundles(std::string_view rest, const Visitor& visit) {
  for (std::size_t gap = 0; (gap = rest.find_first_not_of('\0')) != std::string_view::npos;) {
    rest.remove_prefix(gap);
    rest.remove_prefix(rest.starts_with(compressed_magic) ? read_compressed(rest, visit)
                                                          : read_plain(rest, visit));
  }
}

/// Calls `visit` with the bundles of each host file that has some.
void for_each_section(const Bytes& file, const Visitor& visit) {
  for (const std::string_view host :
       is_archive(file) ? archive_members(file) : std::vector<std::string_view>{file}) {
    // Most inputs are large NVIDIA libraries. Searching for the name first avoids copying them.
    if (!host.starts_with(ELFMAG) || host.find(section_name) == std::string_view::npos) continue;
    const Elf elf{Bytes(host)};
    if (const auto section = elf.find_section(section_name)) visit(elf.contents(*section));
  }
}

}  // namespace

bool is_bundle(std::string_view file) {
  return file.starts_with(plain_magic) || file.starts_with(compressed_magic);
}

bool holds_code_objects(const Bytes& file) {
  bool found = is_code_object(file) || is_bundle(file);
  if (!found) for_each_section(file, [&](std::string_view /*bundles*/) { found = true; });
  return found;
}

void for_each_code_object(const Bytes& file, const Visitor& visit) {
  if (is_code_object(file)) {
    visit(file);
  } else if (is_bundle(file)) {
    read_bundles(file, visit);
  } else {
    for_each_section(file, [&](std::string_view bundles) { read_bundles(bundles, visit); });
  }
}

}  // namespace tuner::tracer::amd
