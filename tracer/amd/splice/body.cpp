#include "tracer/amd/splice/body.hpp"

#include <fmt/core.h>

#include <utility>

#include "platform/errors.hpp"
#include "platform/text.hpp"
#include "tracer/amd/isa/machine_code.hpp"

namespace tuner::tracer::amd {
namespace {

const Target& require_target(const CodeObject& object) {
  if (object.target() != nullptr) return *object.target();
  throw InputError(
      fmt::format("it is built for {}, which has no probes", clip(object.target_id(), 40)));
}

/// Returns the next instruction in straight-line code that reads or writes `pair`.
std::optional<std::size_t> next_to_touch(const Code& code, std::size_t at, const Registers& pair) {
  while (++at < code.size()) {
    const Instruction& next = code[at];
    // On gfx12 the PC's high word is sign-extended first, which does not change the address.
    if (next.mnemonic == "s_sext_i32_i16") continue;
    if (((next.reads | next.writes) & pair).any()) return at;
    if (next.is_short_jump() || next.operation == Operation::exit) break;
  }
  return std::nullopt;
}

RelativeAddress follow_address(const Code& code, std::size_t base) {
  const std::vector<std::uint32_t> words = registers_in(code[base].operands.at(0));
  const auto addition = [&](std::size_t after, std::size_t word,
                            std::initializer_list<std::string_view> names) {
    const auto at =
        words.size() == 2 ? next_to_touch(code, after, code[base].writes) : std::nullopt;
    const bool adds_literal = at && std::ranges::count(names, code[*at].mnemonic) != 0 &&
                              code[*at].bytes.size() == 8 &&
                              code[*at].operands.at(0) == register_name(words[word]) &&
                              code[*at].operands.at(1) == code[*at].operands[0];
    if (!at || !adds_literal) throw_at(code[base], "is used in a way that is not understood");
    return *at;
  };
  RelativeAddress address;
  address.base = base;
  address.low = addition(base, 0, {"s_add_u32", "s_add_co_u32"});
  address.high = addition(address.low, 1, {"s_addc_u32", "s_add_co_ci_u32"});
  address.target_offset =
      static_cast<std::int64_t>(code[base].end() + code[address.low].word(1) * std::uint64_t{1} +
                                (std::uint64_t{code[address.high].word(1)} << 32));
  const auto user = next_to_touch(code, address.high, code[base].writes);
  if (user && code[*user].operation == Operation::jump_to_register) address.jump = user;
  return address;
}

std::vector<RelativeAddress> find_addresses(const Code& code) {
  std::vector<RelativeAddress> addresses;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at].mnemonic != "s_getpc_b64") continue;
    const RelativeAddress& address = addresses.emplace_back(follow_address(code, at));
    if (!address.jump && address.target_offset >= 0 &&
        std::cmp_less(address.target_offset, code.back().end())) {
      throw_at(code[at], "takes an address inside the kernel, and does not jump there");
    }
  }
  return addresses;
}

ControlFlow::Exits exits_of(const Body& body, std::size_t at) {
  using enum Operation;
  const Instruction& instruction = body.code[at];
  const Operation operation = instruction.operation;
  const bool goes_on = operation != jump && operation != jump_to_register && operation != exit;
  ControlFlow::Exits exits{.falls_through = goes_on && at + 1 < body.code.size()};
  if (instruction.is_short_jump()) {
    exits.jump = index_at(body.code, instruction.target_offset());
  } else if (operation == jump_to_register) {
    const auto address =
        std::ranges::find(body.addresses, std::optional(at), &RelativeAddress::jump);
    if (address != body.addresses.end()) exits.jump = index_at(body.code, address->target_offset);
  } else if (operation != unknown_jump) {
    return exits;
  }
  if (!exits.jump) throw_at(instruction, "jumps to no known place in the kernel");
  return exits;
}

std::vector<std::size_t> find_anchors(const Code& code, const ControlFlow& flow) {
  std::vector<std::size_t> anchors;
  std::uint32_t left_in_clause = 0;
  bool is_indexed = false;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const bool is_sealed = left_in_clause > 0 || is_indexed;
    if (is_sealed && (flow.is_jump_target(at) || flow.jump(at))) {
      throw_at(code[at], "is both inside a clause and at an end of a jump");
    }
    anchors.push_back(is_sealed ? anchors.back() : at);
    if (left_in_clause > 0) --left_in_clause;
    if (code[at].mnemonic == "s_clause") left_in_clause = (code[at].word(0) & 0x3f) + 1;
    if (code[at].mnemonic == "s_set_gpr_idx_on") is_indexed = true;
    if (code[at].mnemonic == "s_set_gpr_idx_off") is_indexed = false;
  }
  return anchors;
}

/// An instruction with `hides_registers` counts as reading every register that the kernel has.
Code with_hidden_registers(Code code, const Target& target, const Kernel& kernel) {
  const Registers all = registers_from(0, std::min(kernel.scalars, target.scalar_registers())) |
                        registers_from(place::vectors, kernel.descriptor.granted_vectors(target)) |
                        registers_from(place::accumulators, 256) |
                        registers_from(place::vcc, place::scc - place::vcc);
  for (Instruction& instruction : code) {
    if (instruction.hides_registers) instruction.reads |= all;
  }
  return code;
}

}  // namespace

Code decode_kernel(const CodeObject& object, const Kernel& kernel) {
  const Target& target = require_target(object);
  const std::uint32_t skipped = kernel.descriptor.stub_bytes();
  if (kernel.code_bytes <= skipped) throw InputError("no symbol gives the length of its code");
  if (target.generation == 9 && kernel.descriptor.lanes() != 64) {
    throw InputError("its descriptor asks for waves that the target does not have");
  }
  Code code = decode(target, kernel.descriptor.lanes(), object.code(kernel).substr(skipped));
  for (Instruction& instruction : code) instruction.offset += skipped;
  return code;
}

Listing listing_of(const Code& code) {
  constexpr std::uint32_t word_bytes = 4;
  Listing listing{std::vector<std::string>(code.back().end() / word_bytes), word_bytes, {}};
  for (const Instruction& each : code) listing.instructions[each.offset / word_bytes] = each.text;
  return listing;
}

Body::Body(const CodeObject& object, Kernel chosen)
    : target(require_target(object)),
      kernel(std::move(chosen)),
      stub(object.code(kernel).substr(0, kernel.descriptor.stub_bytes())),
      code(with_hidden_registers(decode_kernel(object, kernel), target, kernel)),
      addresses(find_addresses(code)),
      flow(code.size(), [this](std::size_t at) { return exits_of(*this, at); }),
      anchors(find_anchors(code, flow)) {}

}  // namespace tuner::tracer::amd
