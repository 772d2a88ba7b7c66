#include "tracer/amd/splice/accesses.hpp"

#include "platform/text.hpp"

namespace tuner::tracer::amd {
namespace {

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Returns 0 if the mnemonic gives no size. The first matching entry of the table wins.
std::uint32_t bytes_in_lane(std::string_view mnemonic) {
  constexpr auto sizes = std::to_array<std::pair<std::string_view, std::uint32_t>>({{"format", 0},
                                                                                    {"addtid", 0},
                                                                                    {"_pk_", 4},
                                                                                    {"x4", 16},
                                                                                    {"128", 16},
                                                                                    {"x3", 12},
                                                                                    {"96", 12},
                                                                                    {"x2", 8},
                                                                                    {"64", 8},
                                                                                    {"byte", 1},
                                                                                    {"8", 1},
                                                                                    {"dword", 4},
                                                                                    {"32", 4},
                                                                                    {"short", 2},
                                                                                    {"16", 2},
                                                                                    {"atomic", 4}});
  for (const auto& [part, bytes] : sizes) {
    if (holds(mnemonic, part)) return bytes;
  }
  return 0;
}

std::vector<std::string> words_of(std::string_view operand) {
  std::vector<std::string> words;
  std::ranges::transform(registers_in(operand), std::back_inserter(words), register_name);
  return words;
}

/// A buffer instruction's last operands are the lane offset, the resource and the scalar offset.
bool find_buffer_words(const Body& body, const Instruction& instruction, MemoryAccess& access) {
  const auto last = instruction.operands.rbegin();
  if (instruction.operands.size() < 3 || holds(instruction.modifiers, "idxen")) return false;
  // On targets that access scratch memory as a buffer, the ABI puts its resource in s[0:3].
  if (body.kernel.descriptor.get(field::has_private_segment) != 0 && last[1] == "s[0:3]" &&
      body.target.generation <= 10 && !body.target.has_chiplets()) {
    return false;
  }
  access.shape.form = AccessShape::Form::buffer;
  access.lane_words = words_of(last[2]);
  access.warp_words = words_of(last[1]);
  access.warp_words.resize(2, "0");
  access.warp_words.push_back(last[0] == "null" ? "0" : last[0]);
  return true;
}

}  // namespace

std::optional<MemoryAccess> memory_access(const Body& body, std::size_t at) {
  const Instruction& instruction = body.code[at];
  const bool loads = instruction.operation == Operation::global_load;
  if (!loads && instruction.operation != Operation::global_store) return std::nullopt;
  const std::string& name = instruction.mnemonic;
  MemoryAccess access;
  access.shape.direction = loads ? Direction::load : Direction::store;
  if (holds(name, "atomic")) access.shape.direction = Direction::atomic;
  access.shape.lane_bytes = bytes_in_lane(name);
  access.shape.offset_bytes = static_cast<std::int32_t>(instruction.modifier("offset"));
  if (access.shape.lane_bytes == 0) return std::nullopt;

  if (name.starts_with("buffer_")) {
    if (!find_buffer_words(body, instruction, access)) return std::nullopt;
  } else {
    const bool has_result =
        (instruction.writes & registers_from(place::vectors, place::end - place::vectors)).any();
    access.lane_words = words_of(instruction.operands.at(has_result ? 1 : 0));
    if (name.starts_with("global_")) access.warp_words = words_of(instruction.operands.back());
  }
  access.shape.lane_words = static_cast<std::uint32_t>(access.lane_words.size());
  access.shape.warp_words = static_cast<std::uint32_t>(access.warp_words.size());
  if (access.shape.lane_words > 2 || access.shape.warp_words > 3) return std::nullopt;
  return access;
}

}  // namespace tuner::tracer::amd
