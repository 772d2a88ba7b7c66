#include "tracer/amd/binary/metadata_note.hpp"

#include "platform/json.hpp"

namespace tuner::tracer::amd {
namespace {

constexpr std::uint32_t metadata_type = 32;
constexpr std::string_view owner{"AMDGPU\0\0", 8};
constexpr std::size_t head_bytes = sizeof(Elf64_Nhdr) + owner.size();

std::size_t padded(std::size_t bytes) { return (bytes + 3) / 4 * 4; }

Elf64_Nhdr head_at(std::string_view notes, std::size_t offset) {
  Elf64_Nhdr head{};
  notes.copy(reinterpret_cast<char*>(&head), sizeof(head), offset);
  return head;
}

std::size_t size_of(const Elf64_Nhdr& head) {
  return sizeof(head) + padded(head.n_namesz) + padded(head.n_descsz);
}

/// Limits nesting, since the parser recurses and a deeply nested document would overflow the stack.
class DepthCheck : public Json::json_sax_t {
 public:
  bool start_object(std::size_t /*size*/) override { return ++depth_ < deepest; }
  bool start_array(std::size_t /*size*/) override { return ++depth_ < deepest; }
  bool end_object() override { return --depth_ < deepest; }
  bool end_array() override { return --depth_ < deepest; }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool key(string_t& /*value*/) override { return true; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr int deepest = 16;
  int depth_ = 0;
};

}  // namespace

MetadataNote::MetadataNote(const Elf& elf) {
  ReadingBudget budget(elf);
  int found = 0;
  for (std::uint32_t index = 0; index < elf.section_count(); ++index) {
    if (elf.section(index).sh_type != SHT_NOTE) continue;
    const std::string_view all = elf.contents(index);
    budget.spend(all.size());
    for (std::size_t at = 0; at < all.size(); at += size_of(head_at(all, at))) {
      const Elf64_Nhdr head = head_at(all, at);
      if (size_of(head) > all.size() - at) throw InputError("damaged code object: a note is cut");
      if (head.n_type != metadata_type ||
          all.substr(at + sizeof(head), padded(head.n_namesz)) != owner) {
        continue;
      }
      ++found;
      section = index;
      notes = all;
      offset = at;
    }
  }
  if (found != 1) throw InputError("a code object needs exactly one note of metadata");
}

Json MetadataNote::document() const {
  const std::string_view packed =
      notes.substr(offset + head_bytes, head_at(notes, offset).n_descsz);
  DepthCheck check;
  if (!Json::sax_parse(packed, &check, Json::input_format_t::msgpack)) {
    throw InputError("damaged code object: its metadata cannot be read");
  }
  return Json::from_msgpack(packed);
}

Bytes MetadataNote::section_with(const Json& document) const {
  Bytes packed;
  Json::to_msgpack(document, packed);
  Elf64_Nhdr head = head_at(notes, offset);
  const std::size_t old_bytes = size_of(head);
  head.n_descsz = static_cast<std::uint32_t>(packed.size());
  packed.resize(padded(packed.size()));
  return Bytes(notes).replace(
      offset, old_bytes,
      Bytes(reinterpret_cast<const char*>(&head), sizeof(head)).append(owner) + packed);
}

}  // namespace tuner::tracer::amd
