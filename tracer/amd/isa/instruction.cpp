#include "tracer/amd/isa/instruction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>
#include <numeric>
#include <utility>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::tracer::amd {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Words starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool holds_any(std::string_view text, Words parts) {
  return std::ranges::any_of(parts,
                             [&](auto part) { return text.find(part) != std::string_view::npos; });
}

Operation classify_wait(std::string_view text) {
  if (holds_any(text, {"vmcnt", "vscnt", "loadcnt", "storecnt"})) return Operation::memory_wait;
  return holds_any(text, {"lgkmcnt", "dscnt", "kmcnt"}) ? Operation::local_wait : Operation::other;
}

Operation classify(std::string_view text) {
  using enum Operation;
  if (starts_with_any(text, {"s_call", "s_rfe", "s_cbranch_g_fork", "s_cbranch_i_fork",
                             "s_cbranch_join", "s_subvector_loop"})) {
    return unknown_jump;
  }
  if (text.starts_with("s_branch")) return jump;
  if (text.starts_with("s_cbranch")) return conditional_jump;
  if (text.starts_with("s_setpc")) return jump_to_register;
  if (text.starts_with("s_swappc")) return call;
  if (text.starts_with("s_endpgm") || holds_any(text, {"MSG_DEALLOC_VGPRS"})) return exit;
  if (text == "s_barrier" || text.starts_with("s_barrier_wait")) return barrier_wait;
  if (text.starts_with("s_wait")) return classify_wait(text);
  if (starts_with_any(text, {"v_mfma", "v_smfmac", "v_wmma", "v_swmmac"})) return mma;
  if (starts_with_any(text, {"global_load", "flat_load", "buffer_load"})) return global_load;
  if (starts_with_any(text, {"global_store", "flat_store", "buffer_store", "global_atomic",
                             "flat_atomic", "buffer_atomic"})) {
    return global_store;
  }
  return text.starts_with("v_exp_f") ? exponential : other;
}

/// These instructions can keep part of the destination, though LLVM reports no read of it. Narrow
/// vector results keep the rest of their register only on some targets, but count here on all.
bool may_keep_old_value(const Instruction& instruction) {
  const std::string& name = instruction.mnemonic;
  if (name.starts_with("s_")) return starts_with_any(name, {"s_cmov", "s_bitset"});
  if (name.starts_with("v_")) {
    return holds_any(name, {"16", "fp8", "bf8", "fp4", "_sdwa", "_dpp", "writelane"});
  }
  return holds_any(name, {"d16"});
}

/// Commas separate the operands, and a space ends the last one.
void split_operands(std::string_view rest, Instruction& instruction) {
  const std::size_t bracket = rest.find('(');
  const bool has_only_counters = instruction.mnemonic.starts_with("s_") &&
                                 bracket != std::string_view::npos &&
                                 starts_with_any(instruction.mnemonic, {"s_wait", "s_delay"});
  while (!rest.empty() && !has_only_counters) {
    std::size_t end = 0;
    for (int depth = 0; end < rest.size() && (depth > 0 || rest[end] != ' '); ++end) {
      if (rest[end] == '(') ++depth;
      if (rest[end] == ')') --depth;
    }
    const bool goes_on = end > 0 && rest[end - 1] == ',';
    instruction.operands.emplace_back(rest.substr(0, goes_on ? end - 1 : end));
    rest = trim(rest.substr(end));
    if (!goes_on) break;
  }
  instruction.modifiers = rest;
}

}  // namespace

std::string register_name(std::uint32_t place) {
  if (place >= place::accumulators) return "a" + std::to_string(place - place::accumulators);
  if (place >= place::vectors) return "v" + std::to_string(place - place::vectors);
  if (place == place::scc) return "scc";
  if (place >= place::exec) return place == place::exec ? "exec_lo" : "exec_hi";
  if (place == place::m0) return "m0";
  if (place >= place::trap) return "ttmp" + std::to_string(place - place::trap);
  if (place >= place::vcc) return place == place::vcc ? "vcc_lo" : "vcc_hi";
  return "s" + std::to_string(place);
}

std::vector<std::uint32_t> registers_in(std::string_view operand) {
  static const std::map<std::string_view, std::vector<std::uint32_t>> named{
      {"vcc", {place::vcc, place::vcc + 1}},
      {"vcc_lo", {place::vcc}},
      {"vcc_hi", {place::vcc + 1}},
      {"exec", {place::exec, place::exec + 1}},
      {"exec_lo", {place::exec}},
      {"exec_hi", {place::exec + 1}},
      {"m0", {place::m0}},
      {"src_scc", {place::scc}},
      {"scc", {place::scc}},
      {"src_vccz", {place::vcc, place::vcc + 1}},
      {"src_execz", {place::exec, place::exec + 1}}};
  static const std::map<std::string_view, std::pair<std::uint32_t, std::uint32_t>> files{
      {"s", {0, place::scalars_end}},
      {"ttmp", {place::trap, place::m0}},
      {"v", {place::vectors, place::accumulators}},
      {"a", {place::accumulators, place::end}}};
  if (const auto found = named.find(operand); found != named.end()) return found->second;
  const std::size_t letters = operand.find_first_of("[0123456789");
  const auto file = files.find(operand.substr(0, letters));
  if (letters == std::string_view::npos || file == files.end()) return {};

  const char* const end = operand.data() + operand.size();
  std::uint32_t first = 0;
  const char* rest =
      std::from_chars(&operand[letters] + (operand[letters] == '[' ? 1 : 0), end, first).ptr;
  std::uint32_t last = first;
  if (rest != end && *rest == ':') std::from_chars(rest + 1, end, last);
  const auto [start, limit] = file->second;
  if (last < first || last >= limit - start) return {};
  std::vector<std::uint32_t> places(last - first + 1);
  std::iota(places.begin(), places.end(), start + first);
  return places;
}

std::uint32_t Instruction::word(std::size_t index) const {
  std::uint32_t value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(value), index * sizeof(value));
  return value;
}

std::int64_t Instruction::modifier(std::string_view name) const {
  for (const std::string_view each : split(modifiers, " ")) {
    if (each.starts_with(name) && each.substr(name.size()).starts_with(':')) {
      return std::strtoll(std::string(each.substr(name.size() + 1)).c_str(), nullptr, 0);
    }
  }
  return 0;
}

bool Instruction::crosses_lanes() const {
  return operation == Operation::mma || hides_registers ||
         holds_any(mnemonic, {"lane", "_dpp", "permute", "swizzle", "_tr"});
}

std::optional<std::size_t> index_at(const Code& code, std::int64_t offset) {
  const auto found = std::ranges::lower_bound(code, offset, {}, &Instruction::offset);
  if (found == code.end() || std::cmp_not_equal(found->offset, offset)) return std::nullopt;
  return static_cast<std::size_t>(found - code.begin());
}

void throw_at(const Instruction& instruction, const std::string& problem) {
  throw InputError(fmt::format("`{}` at {:#x} {}", instruction.text, instruction.offset, problem));
}

Instruction make_instruction(std::string_view text, Registers reads, Registers writes) {
  Instruction instruction;
  instruction.text = trim(text);
  const std::string_view whole = instruction.text;
  instruction.mnemonic = whole.substr(0, whole.find(' '));
  split_operands(trim(whole.substr(instruction.mnemonic.size())), instruction);
  instruction.operation = classify(whole);
  if (may_keep_old_value(instruction)) reads |= writes;
  instruction.reads = reads;
  instruction.writes = writes;
  instruction.hides_registers = instruction.operation == Operation::call ||
                                holds_any(instruction.mnemonic, {"movrel", "swaprel", "gpr_idx"});
  return instruction;
}

}  // namespace tuner::tracer::amd
