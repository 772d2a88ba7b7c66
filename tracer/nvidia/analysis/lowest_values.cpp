#include "tracer/nvidia/analysis/lowest_values.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "platform/text.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Value = LowestValues::Value;
using Guess = std::optional<Value>;

constexpr std::size_t deepest_chain = 32;
constexpr Value any_index{0, false};
/// A mask below this wraps an index. A larger one aligns or trims an address.
constexpr std::int64_t smallest_address_mask = 0x100;
constexpr std::int64_t and_table = 0xc0;
constexpr std::int64_t or_table = 0xfc;

Value wrapped(std::int64_t lowest, bool exact) {
  const auto word = static_cast<std::int32_t>(lowest);
  return {exact ? word : std::max(word, 0), exact};
}

Guess sum(Guess one, Guess other) {
  if (!one || !other) return std::nullopt;
  return wrapped(one->lowest + other->lowest, one->exact && other->exact);
}

Guess multiply(Guess one, Guess other) {
  if (!one || !other) return std::nullopt;
  return wrapped(one->lowest * other->lowest, one->exact && other->exact);
}

Guess shifted(Guess value, Guess bits) {
  if (!bits || !bits->exact) return any_index;
  return multiply(value, Value{std::int64_t{1} << (bits->lowest & 31), true});
}

Guess either(Guess one, Guess other) {
  if (one && other) {
    return Value{std::min(one->lowest, other->lowest),
                 one->exact && other->exact && one->lowest == other->lowest};
  }
  const Guess known = one ? one : other;
  return known ? Guess({known->lowest, false}) : known;
}

Guess masked(Guess value, Guess mask) {
  if (!mask || !mask->exact) return any_index;
  const bool wraps = mask->lowest >= 0 && mask->lowest < smallest_address_mask;
  if (wraps && !(value && value->exact)) return any_index;
  return value ? Guess(wrapped(value->lowest & mask->lowest, value->exact)) : value;
}

bool is_predicate(std::string_view operand) {
  if (operand.starts_with('!')) operand.remove_prefix(1);
  return operand.starts_with('P') || operand.starts_with("UP");
}

}  // namespace

Value LowestValues::of(std::string_view operand_text, std::size_t at) {
  if (operand_text.starts_with('[')) operand_text = operand_text.substr(1, operand_text.size() - 2);
  Guess total = Value{0, true};
  for (const std::string_view term : split(operand_text, "+")) {
    total = sum(total, operand(term, at));
  }
  return total.value_or(any_index);
}

Guess LowestValues::operand(std::string_view text, std::size_t at) {
  const auto number = [&](std::size_t skip, int base) {
    std::uint32_t parsed = 0;
    std::from_chars(text.data() + skip, text.data() + text.size(), parsed, base);
    return parsed;
  };
  if (text.starts_with('-')) return multiply(operand(text.substr(1), at), Value{-1, true});
  if (text.starts_with("0x")) return wrapped(number(2, 16), true);
  if (text.starts_with("RZ") || text.starts_with("URZ")) return Value{0, true};
  if (text.starts_with("UR")) return held(true, number(2, 10), at);
  if (text.starts_with('R')) return held(false, number(1, 10), at);
  return any_index;
}

Guess LowestValues::held(bool uniform, std::uint32_t number, std::size_t at) {
  if (number >= RegisterSet().size()) return any_index;
  std::vector<Guess> found;
  std::set<std::size_t> seen;
  for (std::vector<std::size_t> unvisited = flow_.predecessors(at); !unvisited.empty();) {
    const std::size_t before = unvisited.back();
    unvisited.pop_back();
    if (!seen.insert(before).second) continue;
    const Registers& writes = code_[before].writes;
    if ((uniform ? writes.uniform : writes.general)[number]) {
      found.push_back(result(before));
      // Stop even at a guarded write, since the address is usually used under the same guard.
      continue;
    }
    std::ranges::copy(flow_.predecessors(before), std::back_inserter(unvisited));
  }
  Guess lowest = found.empty() ? any_index : found.front();
  for (const Guess& other : found) lowest = either(lowest, other);
  return lowest;
}

Guess LowestValues::result(std::size_t at) {
  if (depth_ == deepest_chain) return any_index;
  const auto [entry, is_new] = results_.try_emplace(at);
  if (!is_new) return entry->second;
  ++depth_;
  const Guess value = compute(at);
  --depth_;
  // Seen from outside its loop, a counter that only grows adds nothing to the lowest value.
  return entry->second = value;
}

Guess LowestValues::compute(std::size_t at) {
  const Instruction& instruction = code_[at];
  std::string_view family = instruction.family();
  if (family.starts_with('U')) family.remove_prefix(1);
  std::vector<std::string_view> operands = split(instruction.operands, ", ");
  std::erase_if(operands, is_predicate);
  const auto input = [&](std::size_t index) {
    return index < operands.size() ? operand(operands[index], at) : Value{0, true};
  };
  const auto has = [&](std::string_view modifier) {
    return instruction.mnemonic.find(modifier) != std::string::npos;
  };
  if (has(".HI") || has(".WIDE") || has(".X")) return any_index;
  if (family == "MOV" || family == "R2UR") return input(1);
  if (family == "IADD3" || family == "VIADD" || family == "IADD") {
    return sum(sum(input(1), input(2)), input(3));
  }
  if (family == "IMAD") return sum(multiply(input(1), input(2)), input(3));
  if (family == "LEA") return sum(shifted(input(1), input(3)), input(2));
  if (family == "SHF" && has(".L.")) return shifted(input(1), input(2));
  if (family == "SEL") return either(input(1), input(2));
  // `mapa` puts another block's number into an address's top byte.
  if (family == "PRMT" && operands.size() == 4 && operands[2] == "0x654") return input(3);
  if (family == "LOP3") {
    const std::int64_t table = input(4).value_or(any_index).lowest;
    if (table == and_table) return masked(input(1), input(2));
    if (table == or_table) return sum(input(1), input(2));
  }
  return any_index;
}

}  // namespace tuner::tracer::nvidia
