#include "tracer/nvidia/decode/code_references.hpp"

#include <algorithm>
#include <set>

#include "tracer/nvidia/isa/code_offsets.hpp"

namespace tuner::tracer::nvidia {
namespace {

using Anchor = CodeReference::Anchor;
using Form = CodeReference::Form;

constexpr std::uint64_t move_immediate_opcode = 0x802;
constexpr std::uint64_t conventional_return_register = 20;

class Finder {
 public:
  Finder(const Code& code, const std::vector<CodePointer>& pointers) : code_(code) {
    for (const CodePointer& pointer : pointers) {
      if (pointer.kind == CodePointer::Kind::address) {
        returns_provided_.insert(pointer.offset / instruction_bytes);
      } else if (pointer.kind == CodePointer::Kind::relocated_instruction) {
        relocated_.insert(pointer.offset / instruction_bytes);
      }
    }
  }

  CodeReferences find() && {
    for (std::size_t at = 0; at < code_.size(); ++at) {
      if (!follow(at)) return {std::move(references_), at};
    }
    return {std::move(references_), std::nullopt};
  }

 private:
  bool follow(std::size_t at) {
    const Instruction& instruction = code_[at];
    if (instruction.operation == Operation::unknown_jump) return false;
    if (holds_code_offset(instruction)) {
      if (!follow_distance(at)) return false;
    } else if (instruction.family() == "LEPC") {
      return is_call_tied_to_lepc(code_, at + 1) ? follow_tied_call(at) : follow_own_address(at);
    }
    if (instruction.operation == Operation::call) {
      return returns_provided_.contains(at + 1) ||
             (holds_code_offset(instruction) && follow_return_address(at));
    }
    return true;
  }

  bool follow_distance(std::size_t at) {
    const Operation operation = code_[at].operation;
    const auto target = target_index(code_, at);
    if (!target || relocated_.contains(at)) return false;
    Anchor anchor = Anchor::follower;
    if (is_indirect(code_[at])) {
      if (*target != 0) return false;
      anchor = Anchor::section_start;
    } else if (operation == Operation::branch || operation == Operation::call) {
      anchor = Anchor::landing;
    } else if (*target == 0) {
      return false;
    } else if (operation == Operation::other) {
      // From sm_90, a LEPC makes the return address of a call into the driver.
      if (code_[*target - 1].operation != Operation::call) return false;
      returns_provided_.insert(*target);
    }
    references_.push_back({at, Form::distance, *target, anchor});
    return true;
  }

  /// Every RET of the callee must return to the instruction after the LEPC and its CALL.
  bool follow_tied_call(std::size_t lepc) {
    if (code_[lepc + 1].targets.size() != 1) return false;
    for (const std::size_t at : returns_of(code_[lepc + 1].targets.front())) {
      if (holds_code_offset(code_[at]) || last_number(code_[at]) != 2 * instruction_bytes ||
          code_[at].word.get(field::source_a) != code_[lepc].word.get(field::destination)) {
        return false;
      }
    }
    returns_provided_.insert(lepc + 2);
    return true;
  }

  /// Before sm_90, a LEPC reads its own address. An IADD3 then subtracts the LEPC's offset and adds
  /// the return point's offset. MOVs load both offsets.
  bool follow_own_address(std::size_t lepc) {
    const std::uint64_t address = code_[lepc].word.get(field::destination);
    std::size_t sum = lepc + 1;
    while (sum < code_.size() && !code_[sum].reads.general[address]) ++sum;
    if (sum == code_.size() || code_[sum].mnemonic != "IADD3") return false;
    const auto subtracted = last_write(sum, code_[sum].word.get(field::source_a));
    const auto added = last_write(sum, code_[sum].word.get(field::source_b));
    std::size_t call = sum;
    while (call < code_.size() && code_[call].operation != Operation::call) ++call;
    if (call + 1 >= code_.size() || !subtracted || !loads_offset_of(*subtracted, lepc) || !added ||
        !loads_offset_of(*added, call + 1)) {
      return false;
    }
    references_.push_back({*subtracted, Form::immediate, lepc, Anchor::instruction});
    references_.push_back({*added, Form::immediate, call + 1, Anchor::follower});
    returns_provided_.insert(call + 1);
    return true;
  }

  /// A CALL.REL saves no return address; an earlier MOV loads it. The immediate could match by
  /// chance, so the callee must read the MOV's register, and nothing may overwrite it first.
  bool follow_return_address(std::size_t call) {
    std::vector<std::size_t> moves;
    RegisterSet arguments = code_[call].reads.general;
    for (std::size_t at = call; at-- > 0;) {
      if (code_[at].operation == Operation::call) break;
      if (loads_offset_of(at, call + 1) && (code_[at].writes.general & arguments).any()) {
        moves.push_back(at);
      }
      if (!code_[at].guarded()) arguments &= ~code_[at].writes.general;
      // When registers are short, ptxas passes the return address on the stack.
      if (code_[at].family() == "STL") arguments |= code_[at].reads.general;
    }
    if (moves.size() > 1) {
      const std::uint64_t wanted = return_register(call);
      std::erase_if(moves, [&](std::size_t at) { return !code_[at].writes.general[wanted]; });
    }
    if (moves.size() > 1 || call + 1 == code_.size()) return false;
    if (moves.empty()) moves = moves_in_callee(call);
    for (const std::size_t move : moves) {
      references_.push_back({move, Form::immediate, call + 1, Anchor::follower});
    }
    return !moves.empty();
  }

  /// A function with one caller may load its own return address. Returns the MOVs that do so, or
  /// none unless every RET has one.
  std::vector<std::size_t> moves_in_callee(std::size_t call) const {
    std::vector<std::size_t> moves;
    if (code_[call].targets.size() != 1) return moves;
    for (const std::size_t at : returns_of(code_[call].targets.front())) {
      const auto move = trace_back(at).write;
      if (!move || !loads_offset_of(*move, call + 1)) return {};
      moves.push_back(*move);
    }
    return moves;
  }

  std::uint64_t return_register(std::size_t call) const {
    if (code_[call].targets.size() != 1) return conventional_return_register;
    const std::vector<std::size_t> returns = returns_of(code_[call].targets.front());
    return returns.empty() ? conventional_return_register : trace_back(returns.front()).number;
  }

  std::vector<std::size_t> returns_of(std::size_t function) const {
    std::vector<std::size_t> returns;
    for (std::size_t at = function; at < code_.size(); ++at) {
      if (at != function && code_[at].starts_function) break;
      if (code_[at].operation == Operation::return_from_call) returns.push_back(at);
    }
    return returns;
  }

  struct Origin {
    std::uint64_t number;              ///< The register's number.
    std::optional<std::size_t> write;  ///< Empty if the caller passed the value in.
  };

  /// Follows a RET's register back through plain copies.
  Origin trace_back(std::size_t at) const {
    for (std::uint64_t number = code_[at].word.get(field::source_a);;) {
      const auto write = last_write(at, number);
      if (!write || code_[*write].guarded() || code_[*write].reads.general.count() != 1) {
        return {number, write};
      }
      const bool is_move = code_[*write].mnemonic == "MOV";
      if (!is_move && code_[*write].mnemonic != "IMAD.MOV.U32") return {number, write};
      at = *write;
      number = code_[at].word.get(is_move ? field::source_b : field::source_c);
    }
  }

  /// Finds the register's last write in listing order, stopping at a call or the function's start.
  std::optional<std::size_t> last_write(std::size_t before, std::uint64_t number) const {
    for (std::size_t at = before; at > 0 && !code_[at].starts_function;) {
      if (code_[--at].operation == Operation::call) break;
      if (code_[at].writes.general[number]) return at;
    }
    return std::nullopt;
  }

  bool loads_offset_of(std::size_t at, std::size_t target) const {
    const Word word = code_[at].word;
    return word.get(field::opcode) == move_immediate_opcode &&
           word.get(field::immediate) == target * instruction_bytes;
  }

  const Code& code_;
  /// The return points whose address comes from a LEPC or a relocation, rather than a plain MOV.
  std::set<std::size_t> returns_provided_;
  std::set<std::size_t> relocated_;  ///< Instructions whose bits the loader will patch.
  std::vector<CodeReference> references_;
};

}  // namespace

CodeReferences find_code_references(const Code& code, const std::vector<CodePointer>& pointers) {
  return Finder(code, pointers).find();
}

bool uses_function_table(const Code& code) {
  return std::ranges::any_of(code, [](const Instruction& instruction) {
    return instruction.operation == Operation::call && is_indirect(instruction);
  });
}

}  // namespace tuner::tracer::nvidia
