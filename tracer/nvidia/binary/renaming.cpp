#include "tracer/nvidia/binary/renaming.hpp"

namespace tuner::tracer::nvidia {

std::string name_of_copy(std::string kernel) {
  kernel.at(0) = kernel.at(0) == 'Q' ? 'R' : 'Q';
  return kernel;
}

Bytes with_name_of_copy(const Cubin& cubin, const std::string& kernel) {
  Bytes bytes = cubin.bytes();
  const std::string whole_name = kernel + '\0';
  for (std::uint32_t index = 0; index < cubin.elf().section_count(); ++index) {
    const Elf64_Shdr section = cubin.elf().section(index);
    if (section.sh_type != SHT_STRTAB) continue;
    const std::string_view names = cubin.elf().contents(index);
    for (std::size_t at = 0; (at = names.find(whole_name, at + 1)) != std::string_view::npos;) {
      // A section's name ends with its kernel's, as in ".nv.info.NAME".
      if (names[at - 1] != '\0' && names[at - 1] != '.') continue;
      bytes.replace(section.sh_offset + at, kernel.size(), name_of_copy(kernel));
    }
  }
  return bytes;
}

}  // namespace tuner::tracer::nvidia
