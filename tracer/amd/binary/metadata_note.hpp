// The MessagePack document in which a code object describes its kernels.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tracer/elf/elf.hpp"

namespace tuner::tracer::amd {

struct MetadataNote {
  /// Throws InputError if the file has none, or several.
  explicit MetadataNote(const Elf& elf);

  /// Throws InputError if it is damaged.
  nlohmann::json document() const;
  /// The whole section, with another document.
  Bytes section_with(const nlohmann::json& document) const;

  std::uint32_t section = 0;
  std::string_view notes;  ///< The section's contents.
  std::size_t offset = 0;  ///< Of this note among them.
};

}  // namespace tuner::tracer::amd
