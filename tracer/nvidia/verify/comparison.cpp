#include "tracer/nvidia/verify/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "tracer/nvidia/decode/code_references.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/probe_reader.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Anchor = CodeReference::Anchor;
using Positions = std::vector<std::size_t>;

/// Checks every code reference from the new bytes alone, without consulting the splicer's layout.
class Comparison {
 public:
  Comparison(const ProbedCode& probed, const Code& original, const Positions& position)
      : probed_(probed), original_(original), position_(position) {}

  std::optional<Fault> check_words(const std::vector<CodeReference>& references) const {
    std::vector<Word> expected;
    expected.reserve(original_.size());
    for (const Instruction& instruction : original_) expected.push_back(instruction.word);
    for (const auto& [holder, form, target, anchor] : references) {
      const std::size_t now = position_[holder];
      if (form == CodeReference::Form::distance) {
        const auto named = target_index(probed_.code, now);
        if (!named || !hits(anchor, target, *named * instruction_bytes)) {
          return Fault{now, "it no longer names the same instruction"};
        }
        expected[holder] = retargeted(original_[holder], now, *named);
      } else {
        const std::uint64_t offset = probed_.code[now].word.get(field::immediate);
        if (!hits(anchor, target, offset)) return Fault{now, "its return address did not follow"};
        expected[holder] = expected[holder].with(field::immediate, offset);
      }
    }
    for (std::size_t at = 0; at < original_.size(); ++at) {
      const std::size_t now = position_[at];
      if (is_call_tied_to_lepc(original_, at) && position_[at - 1] + 1 != now) {
        return Fault{now, "a probe parts the call from its LEPC"};
      }
      Word word = expected[at];
      if (at + 1 < original_.size() && position_[at + 1] != now + 1) {
        if (word.get(field::keep_issuing) != 0) word = word.with(field::reuse, 0);
      }
      if (probed_.code[now].word != word) return Fault{now, "it differs from the original"};
    }
    return std::nullopt;
  }

  std::optional<Fault> check_pointers(const std::vector<CodePointer>& before,
                                      const CodePointers& after) const {
    if (after.obstacle) return Fault{0, "the probed binary has " + *after.obstacle};
    if (before.size() != after.pointers.size()) return Fault{0, "a table has another length"};
    for (std::size_t index = 0; index < before.size(); ++index) {
      const CodePointer& now = after.pointers[index];
      if (now.kind != before[index].kind || !follows(before[index], now.offset)) {
        return Fault{0, fmt::format("{} did not follow its instruction", before[index].holder)};
      }
    }
    return std::nullopt;
  }

 private:
  bool hits(Anchor anchor, std::size_t target, std::uint64_t offset) const {
    if (offset % instruction_bytes != 0 || target >= original_.size()) return false;
    const std::size_t at = offset / instruction_bytes;
    const std::size_t first_probe = target == 0 ? 0 : position_[target - 1] + 1;
    if (anchor == Anchor::section_start) return at == 0;
    if (anchor == Anchor::follower) return at == first_probe;
    if (anchor == Anchor::instruction) return at == position_[target];
    return first_probe <= at && at <= position_[target];
  }

  bool follows(const CodePointer& old, std::uint64_t offset) const {
    using enum CodePointer::Kind;
    const std::size_t target = old.offset / instruction_bytes;
    offset -= old.offset % instruction_bytes;
    if (old.kind == instruction || old.kind == relocated_instruction) {
      return hits(Anchor::instruction, target, offset);
    }
    if (old.kind == jump_target) return hits(Anchor::landing, target, offset);
    if (target == 0) return offset == 0;
    if (target >= original_.size()) return offset == probed_.code.size() * instruction_bytes;
    const bool returns = old.kind == address && original_[target - 1].operation == Operation::call;
    return hits(returns ? Anchor::follower : Anchor::landing, target, offset);
  }

  const ProbedCode& probed_;
  const Code& original_;
  const Positions& position_;
};

/// Gives jump tables and calls their new targets, so that the probed code can be analysed. The
/// caller must have checked every target.
void renumber_targets(ProbedCode& probed, const Positions& position,
                      const std::vector<JumpTable>& tables) {
  for (const std::size_t now : position) {
    Instruction& instruction = probed.code[now];
    if (instruction.operation != Operation::call) instruction.targets.clear();
    for (std::size_t& callee : instruction.targets) callee = position[callee - 1] + 1;
    if (std::exchange(instruction.starts_function, false)) {
      probed.code[position[probed.original[now] - 1] + 1].starts_function = true;
    }
  }
  for (const JumpTable& table : tables) {
    for (const std::uint32_t target : table.targets) {
      probed.code[table.branch / instruction_bytes].targets.push_back(target / instruction_bytes);
    }
  }
}

std::optional<Fault> check_register_count(const Cubin& before, const Kernel& old_kernel,
                                          const Cubin& after, const Kernel& new_kernel) {
  if (new_kernel.register_count < old_kernel.register_count) {
    return Fault{0, "it has fewer registers than the original"};
  }
  if (before.register_count_in_header(old_kernel) &&
      after.register_count_in_header(new_kernel) != new_kernel.register_count) {
    return Fault{0, "its two register counts differ"};
  }
  return std::nullopt;
}

}  // namespace

std::variant<ProbedCode, Fault> compare_with_original(const Cubin& before, const Cubin& after,
                                                      const std::string& kernel,
                                                      const Code& original,
                                                      std::span<const std::uint32_t> inserted) {
  const Kernel* old_kernel = before.find_kernel(kernel);
  const Kernel* new_kernel = after.find_kernel(kernel);
  if (old_kernel == nullptr || new_kernel == nullptr) return Fault{0, "the kernel is gone"};
  const std::string_view bytes = after.code(*new_kernel);
  ProbedCode probed;
  Positions position;
  for (std::size_t offset = 0; offset < bytes.size(); offset += instruction_bytes) {
    const Word word = Word::from_bytes(bytes.substr(offset));
    const std::size_t at = probed.code.size();
    probed.is_probe.push_back(std::ranges::binary_search(inserted, offset));
    probed.original.push_back(position.size());
    if (probed.is_probe.back()) {
      const auto probe = read_probe_instruction(word, after.sm_version());
      if (!probe) return Fault{at, "no probe has such an instruction"};
      probed.code.push_back(*probe);
    } else {
      if (position.size() == original.size()) return Fault{at, "the original has ended"};
      probed.code.emplace_back(original[position.size()]).word = word;
      position.push_back(at);
    }
  }
  if (position.size() != original.size()) {
    return Fault{0, "instructions of the original are missing"};
  }

  const bool has_function_table = uses_function_table(original);
  const CodePointers pointers = find_code_pointers(before.elf(), *old_kernel, has_function_table);
  const CodeReferences references = find_code_references(original, pointers.pointers);
  if (pointers.obstacle || references.obstacle) return Fault{0, "the original cannot be moved"};
  const Comparison comparison(probed, original, position);
  auto fault = comparison.check_words(references.references);
  if (!fault) {
    fault = comparison.check_pointers(
        pointers.pointers, find_code_pointers(after.elf(), *new_kernel, has_function_table));
  }
  if (!fault) fault = check_register_count(before, *old_kernel, after, *new_kernel);
  if (fault) return *std::move(fault);
  renumber_targets(probed, position, read_jump_tables(after.elf(), *new_kernel));
  return probed;
}

}  // namespace tuner::tracer::nvidia
