#include "tracer/elf/archive.hpp"

#include <ar.h>

#include <algorithm>
#include <charconv>
#include <iterator>

#include "platform/errors.hpp"

namespace tuner::tracer {

bool is_archive(std::string_view file) { return file.starts_with(ARMAG); }

std::vector<std::string_view> archive_members(std::string_view file) {
  std::vector<std::string_view> members;
  file.remove_prefix(SARMAG);
  while (!file.empty()) {
    ar_hdr header{};
    file.remove_prefix(file.copy(reinterpret_cast<char*>(&header), sizeof(header)));
    std::size_t size = 0;
    const auto parsed = std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), size);
    if (std::string_view(std::begin(header.ar_fmag), sizeof(header.ar_fmag)) != ARFMAG ||
        parsed.ec != std::errc() || size > file.size()) {
      throw InputError("damaged archive: a member's header is wrong");
    }
    members.push_back(file.substr(0, size));
    file.remove_prefix(std::min(size + size % 2, file.size()));
  }
  return members;
}

}  // namespace tuner::tracer
