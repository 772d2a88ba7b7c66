#include "tracer/nvidia/rewrite/two_bodies.hpp"

#include <algorithm>
#include <set>

#include "tracer/nvidia/decode/code_references.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::tracer::nvidia {
namespace {

std::optional<std::uint32_t> own_constants(const Cubin& cubin, const Kernel& kernel) {
  return cubin.elf().find_section(".nv.constant2." + kernel.name);
}

/// The instructions whose offsets stand in the kernel's constant bank.
std::set<std::size_t> table_entries(const Cubin& cubin, const Kernel& kernel, const Code& code) {
  std::set<std::size_t> entries;
  const auto bank = own_constants(cubin, kernel);
  if (!bank) return entries;
  const Elf64_Shdr header = cubin.elf().section(*bank);
  for (const CodePointer& pointer :
       find_code_pointers(cubin.elf(), kernel, uses_function_table(code)).pointers) {
    if (pointer.field - header.sh_offset < header.sh_size) {
      entries.insert(pointer.offset / instruction_bytes);
    }
  }
  return entries;
}

std::size_t inserted_before(const Insertions& insertions, std::size_t jump_target) {
  std::size_t count = 0;
  for (const auto& [site, words] : insertions) {
    if (site <= Site{jump_target, Site::Arrivals::from_above}) count += words.size();
  }
  return count;
}

}  // namespace

void match_table_entries(const Cubin& cubin, const Kernel& kernel, const Code& code,
                         Insertions& first, const Insertions& second) {
  std::size_t previous = 0;
  for (const std::size_t entry : table_entries(cubin, kernel, code)) {
    const std::size_t has = inserted_before(first, entry);
    const std::size_t needs = inserted_before(second, entry);
    // Behind a jump, the NOPs never run.
    std::size_t place = entry;
    while (place > previous && can_fall_through(code, place - 1)) --place;
    if (place == previous) place = entry;
    previous = entry;
    if (has >= needs) continue;
    std::vector<Word>& words = first[{place, Site::Arrivals::from_above}];
    words.insert(words.end(), needs - has, sass::nop());
  }
}

std::optional<Bytes> join_bodies(const Spliced& first, const Spliced& second,
                                 const std::string& kernel_name) {
  const Cubin cubin(first.cubin);
  const Cubin other(second.cubin);
  const Kernel& kernel = *cubin.find_kernel(kernel_name);
  const std::vector<CodePointer> pointers = find_code_pointers(cubin.elf(), kernel, false).pointers;
  const auto bank = own_constants(cubin, kernel);
  if (std::ranges::count(pointers, CodePointer::Kind::relocated_instruction, &CodePointer::kind) !=
          0 ||
      (bank && cubin.elf().contents(*bank) != other.elf().contents(*bank))) {
    return std::nullopt;
  }

  Bytes code(cubin.code(kernel));
  const std::size_t first_bytes = code.size();
  const auto placeholder = std::ranges::find_if(first.inserted, [&](std::uint32_t offset) {
    return sass::is_branch_placeholder(Word::from_bytes(std::string_view(code).substr(offset)));
  });
  if (placeholder == first.inserted.end()) return std::nullopt;
  Instruction branch;
  branch.word = sass::branch_for(Word::from_bytes(std::string_view(code).substr(*placeholder)));
  branch.operation = Operation::branch;
  branch.sm_version = cubin.sm_version();
  code.replace(*placeholder, instruction_bytes,
               retargeted(branch, *placeholder / instruction_bytes, first_bytes / instruction_bytes)
                   .bytes());
  code += other.code(kernel);
  const auto moved = [&](CodePointer::Kind kind, std::uint64_t offset) {
    return kind == CodePointer::Kind::boundary && offset == first_bytes ? code.size() : offset;
  };
  return cubin.with_code(kernel, code, {moved});
}

}  // namespace tuner::tracer::nvidia
