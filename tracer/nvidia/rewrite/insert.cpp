#include "tracer/nvidia/rewrite/insert.hpp"

#include <fmt/core.h>

#include "platform/errors.hpp"
#include "tracer/nvidia/analysis/sass_flow.hpp"
#include "tracer/nvidia/decode/code_references.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Anchor = CodeReference::Anchor;

constexpr std::size_t section_alignment_instructions = 8;

/// The new code, with each original instruction's new `position` and the `landing` for jumps to it.
struct Layout {
  std::vector<Word> words;
  std::vector<std::size_t> position;
  std::vector<std::size_t> landing;
  std::vector<std::uint32_t> inserted;

  void insert(Word word) {
    inserted.push_back(static_cast<std::uint32_t>(words.size() * instruction_bytes));
    words.push_back(word);
  }

  void insert(const Insertions& insertions, Site site) {
    const auto probe = insertions.find(site);
    if (probe == insertions.end()) return;
    // A reuse flag caches an operand for the next instruction, which will be a probe's.
    if (!words.empty() && words.back().get(field::keep_issuing) != 0 &&
        words.back().get(field::reuse) != 0) {
      words.back() = words.back().with(field::reuse, 0);
    }
    for (const Word word : probe->second) insert(word);
  }

  std::size_t new_index(Anchor anchor, std::size_t target) const {
    if (anchor == Anchor::section_start) return 0;
    if (anchor == Anchor::follower) return position[target - 1] + 1;
    return anchor == Anchor::landing ? landing[target] : position[target];
  }
};

Layout lay_out(const Code& code, const Insertions& insertions) {
  using enum Site::Arrivals;
  Layout layout;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const bool is_tied_call = is_call_tied_to_lepc(code, at);
    if (!is_tied_call) layout.insert(insertions, {at, from_above});
    layout.landing.push_back(layout.words.size());
    if (!is_tied_call) {
      layout.insert(insertions, {at, all});
      layout.insert(insertions, {at, exiting});
    }
    if (is_call_tied_to_lepc(code, at + 1)) {
      layout.insert(insertions, {at + 1, from_above});
      layout.insert(insertions, {at + 1, all});
    }
    layout.position.push_back(layout.words.size());
    layout.words.push_back(code[at].word);
  }
  while (layout.inserted.size() % section_alignment_instructions != 0) layout.insert(sass::nop());
  return layout;
}

void repair_references(const Code& code, const std::vector<CodeReference>& references,
                       Layout& layout) {
  for (const auto& [holder, form, target, anchor] : references) {
    const std::size_t position = layout.position[holder];
    const std::size_t new_target = layout.new_index(anchor, target);
    Instruction moved = code[holder];
    moved.word = layout.words[position];
    layout.words[position] =
        form == CodeReference::Form::distance
            ? retargeted(moved, position, new_target)
            : moved.word.with(field::immediate, new_target * instruction_bytes);
  }
}

std::uint64_t new_offset(const Code& code, const Layout& layout, CodePointer::Kind kind,
                         std::uint64_t offset) {
  using enum CodePointer::Kind;
  if (kind == boundary && offset == code.size() * instruction_bytes) {
    return layout.words.size() * instruction_bytes;
  }
  const std::size_t target = offset / instruction_bytes;
  if (target >= code.size()) {
    throw InputError("damaged cubin: a table refers to code beyond the kernel's end");
  }
  Anchor anchor =
      kind == instruction || kind == relocated_instruction ? Anchor::instruction : Anchor::landing;
  if (target == 0 && (kind == boundary || kind == address)) {
    anchor = Anchor::section_start;
  } else if (kind == address && code[target - 1].operation == Operation::call) {
    anchor = Anchor::follower;
  }
  return layout.new_index(anchor, target) * instruction_bytes + offset % instruction_bytes;
}

/// A RET in the kernel's own body means that a CALL classified as a branch does return.
std::optional<std::size_t> find_return_from_kernel(const Code& code) {
  const ControlFlow flow = flow_of(code);
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].operation == Operation::return_from_call && flow.reachable(at)) return at;
  }
  return std::nullopt;
}

/// Apart from code offsets, only an instruction's control bits ever change.
std::size_t count_changed(std::string_view original, const Layout& layout) {
  std::size_t changed = 0;
  for (std::size_t at = 0; at < layout.position.size(); ++at) {
    const Word before = Word::from_bytes(original.substr(at * instruction_bytes));
    if (before.get(field::control) != layout.words[layout.position[at]].get(field::control)) {
      ++changed;
    }
  }
  return changed;
}

}  // namespace

Spliced insert_code(const Cubin& cubin, const Kernel& kernel, const Code& code,
                    const Insertions& insertions) {
  Layout layout = lay_out(code, insertions);
  const bool has_function_table = uses_function_table(code);
  const CodeReferences found = find_code_references(
      code, find_code_pointers(cubin.elf(), kernel, has_function_table).pointers);
  if (found.obstacle) throw InputError("the code holds an offset that cannot be followed");
  repair_references(code, found.references, layout);
  Bytes bytes;
  for (const Word& word : layout.words) bytes += word.bytes();

  const auto moved = [&](CodePointer::Kind kind, std::uint64_t offset) {
    return new_offset(code, layout, kind, offset);
  };
  const auto changed = static_cast<double>(count_changed(cubin.code(kernel), layout));
  return {.cubin = cubin.with_code(kernel, bytes, {moved, has_function_table}),
          .inserted = layout.inserted,
          .preserved_percent = 100 * (1 - changed / static_cast<double>(code.size()))};
}

std::optional<std::string> find_obstacle(const Cubin& cubin, const Kernel& kernel,
                                         const Code& code) {
  const CodePointers outside = find_code_pointers(cubin.elf(), kernel, uses_function_table(code));
  if (outside.obstacle) {
    return fmt::format("its code cannot move, because of {}", *outside.obstacle);
  }
  auto at = find_code_references(code, outside.pointers).obstacle;
  if (!at) at = find_return_from_kernel(code);
  if (!at) return std::nullopt;
  return fmt::format("the splicer cannot follow the {} at {:#x}", code[*at].mnemonic,
                     *at * instruction_bytes);
}

}  // namespace tuner::tracer::nvidia
