// The MessagePack document in which a code object describes its kernels.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tracer/elf/elf.hpp"

namespace tuner::tracer::amd {

struct MetadataNote {
  /// Throws InputError unless the file has exactly one metadata note.
  explicit MetadataNote(const Elf& elf);

  /// Throws InputError if the note is damaged.
  nlohmann::json document() const;
  /// Returns the whole note section, with `document` in place of this note's contents.
  Bytes section_with(const nlohmann::json& document) const;

  std::uint32_t section = 0;
  std::string_view notes;  ///< The section's contents.
  std::size_t offset = 0;  ///< The offset of this note in `notes`.
};

}  // namespace tuner::tracer::amd
