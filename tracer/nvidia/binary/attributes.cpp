#include "tracer/nvidia/binary/attributes.hpp"

#include <algorithm>
#include <array>

#include "platform/errors.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// An attribute that is an array of fixed-size elements, each with one code offset.
struct OffsetList {
  /// A byte that tells the element's kind. Only one kind has been seen, and others may be longer.
  struct Kind {
    std::uint8_t offset;
    std::uint8_t value;
  };

  std::uint8_t id;
  std::uint8_t element_bytes;
  std::uint8_t field_offset;
  std::optional<Kind> kind{};
};

constexpr auto offset_lists = std::to_array<OffsetList>({
    {0x1c, 4, 0},                           // EXIT_INSTR_OFFSETS
    {0x28, 4, 0},                           // COOP_GROUP_INSTR_OFFSETS
    {0x2e, 8, 0},                           // ATOM16_EMUL_INSTR_REG_MAP
    {0x31, 4, 0},                           // INT_WARP_WIDE_INSTR_OFFSETS
    {0x39, 16, 0},                          // MBARRIER_INSTR_OFFSETS
    {0x40, 12, 0, OffsetList::Kind{4, 2}},  // INSTR_REG_MAP, of the loads that poll an mbarrier
    {0x44, 8, 0},                           // UNUSED_LOAD_BYTE_OFFSET
    {0x46, 4, 0},                           // SYSCALL_OFFSETS
    {0x55, 8, 4, OffsetList::Kind{0, 1}},   // ANNOTATIONS, of spills and refills
});

/// These attributes occur in the output of nvcc and CuTe DSL and in NVIDIA's libraries, and are
/// known to hold no code offset.
constexpr auto offset_free =
    std::to_array<std::uint8_t>({0x05, 0x0a, 0x0f, 0x10, 0x11, 0x12, 0x17, 0x1e, 0x23, 0x29, 0x2f,
                                 0x36, 0x37, 0x3d, 0x3e, 0x3f, 0x41, 0x45, 0x4c, 0x4f, 0x54, 0x66});

}  // namespace

std::vector<Attribute> read_attributes(const Elf& elf, std::string_view section_name) {
  struct Head {
    std::uint8_t format;
    std::uint8_t id;
    std::uint16_t value;  ///< The payload's size, in the one format that has a payload.
  };
  constexpr std::uint8_t format_with_payload = 4;

  std::vector<Attribute> attributes;
  const auto index = elf.find_section(section_name);
  if (!index) return attributes;
  std::uint64_t at = elf.section(*index).sh_offset;
  const std::uint64_t end = at + elf.contents(*index).size();
  while (at < end) {
    const auto head = elf.read<Head>(at);
    const std::uint16_t size = head.format == format_with_payload ? head.value : 0;
    attributes.push_back({head.id, at + sizeof(Head), size});
    at += sizeof(Head) + size;
  }
  if (at != end) throw InputError("damaged cubin: an attribute runs past its section");
  return attributes;
}

std::optional<std::vector<std::uint64_t>> code_offset_fields(const Elf& elf,
                                                             const Attribute& attribute) {
  std::vector<std::uint64_t> fields;
  if (attribute.id == Attribute::indirect_branch_targets) {
    for (const BranchFields& entry : branch_fields(elf, attribute)) fields.push_back(entry.branch);
    return fields;
  }
  if (attribute.payload_bytes == 0 || std::ranges::count(offset_free, attribute.id) != 0) {
    return fields;
  }
  const auto* list = std::ranges::find(offset_lists, attribute.id, &OffsetList::id);
  if (list == offset_lists.end() || attribute.payload_bytes % list->element_bytes != 0) {
    return std::nullopt;
  }
  for (std::uint64_t at = 0; at < attribute.payload_bytes; at += list->element_bytes) {
    const std::uint64_t element = attribute.payload_offset + at;
    if (list->kind && elf.read<std::uint8_t>(element + list->kind->offset) != list->kind->value) {
      return std::nullopt;
    }
    fields.push_back(element + list->field_offset);
  }
  return fields;
}

std::vector<BranchFields> branch_fields(const Elf& elf, const Attribute& attribute) {
  struct Head {
    std::uint32_t branch;
    std::uint32_t unknown;
    std::uint32_t target_count;
  };
  std::vector<BranchFields> branches;
  if (attribute.id != Attribute::indirect_branch_targets) return branches;
  const std::uint64_t end = attribute.payload_offset + attribute.payload_bytes;
  for (std::uint64_t at = attribute.payload_offset; at < end;) {
    const std::uint64_t next =
        at + sizeof(Head) + elf.read<Head>(at).target_count * sizeof(std::uint32_t);
    if (next > end) throw InputError("damaged cubin: a list of targets runs past its attribute");
    BranchFields& entry = branches.emplace_back(BranchFields{at, {}});
    for (at += sizeof(Head); at < next; at += sizeof(std::uint32_t)) entry.targets.push_back(at);
  }
  return branches;
}

}  // namespace tuner::tracer::nvidia
