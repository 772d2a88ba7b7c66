#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tracer/nvidia/isa/word.hpp"

namespace tuner::tracer::nvidia {

using RegisterSet = std::bitset<256>;

inline RegisterSet register_run(std::size_t first, std::size_t count) {
  return ~(RegisterSet().set() << count) << first;
}

struct Registers {
  RegisterSet general;
  RegisterSet uniform;
  RegisterSet predicate;
  RegisterSet uniform_predicate{};

  Registers& operator|=(const Registers& other) {
    general |= other.general;
    uniform |= other.uniform;
    predicate |= other.predicate;
    uniform_predicate |= other.uniform_predicate;
    return *this;
  }
  bool operator==(const Registers&) const = default;
};

/// What an instruction does, as far as the analyses care.
enum class Operation : std::uint8_t {
  other,
  branch,  ///< Includes jump tables, and a CALL that never returns.
  call,    ///< Direct, through a pointer, or into the driver.
  return_from_call,
  exit,
  unknown_jump,  ///< It uses a code address in a way that is not understood.
  convergence_setup,
  collective_begin,
  collective_end,
  set_register_ceiling,
  mbarrier_test,
  barrier_wait,
  counted_wait,
  dependency_wait,  ///< `griddepcontrol.wait`.
  tensor_begin,
  async_mma,  ///< `wgmma`, which holds its registers until a `tensor_wait`.
  tensor_wait,
  warp_mma,           ///< `mma.sync`, which ptxas covers with stalls or a scoreboard.
  tensor_memory_mma,  ///< `tcgen05.mma`, which uses no general register and signals an mbarrier.
  bulk_load,
  bulk_store,
  global_load,
  global_store,
  exponential,
};

struct Instruction {
  Word word;
  std::string mnemonic;  ///< With its modifiers: "SYNCS.PHASECHK.TRANS64.TRYWAIT".
  std::string operands;
  Operation operation = Operation::other;
  Registers reads;               ///< For a call, all that the callee may read.
  Registers writes;              ///< For a call, all that the callee may write, even if restored.
  RegisterSet live_for_decoder;  ///< What nvdisasm shows as live on entry.
  std::uint32_t sm_version = 90;
  bool starts_function = false;  ///< It begins a device function in the kernel's section.
  /// The targets of an indirect branch, or a call's possible callees within the section.
  std::vector<std::size_t> targets{};

  bool guarded() const { return word.get(field::guard) != always_true; }
  bool reconverges() const { return family() == "BSYNC" || family() == "WARPSYNC"; }
  std::string_view family() const {
    return std::string_view(mnemonic).substr(0, mnemonic.find('.'));
  }
  RegisterSet touched() const { return reads.general | writes.general; }
};

/// Instruction i lies at byte offset 16 * i of the kernel's section.
using Code = std::vector<Instruction>;

/// The instruction as nvdisasm prints it, including its guard.
std::string text_of(const Instruction& instruction);

Operation classify(std::string_view mnemonic);

/// False for an instruction that may access its registers after later instructions have issued, and
/// for any instruction whose latency is not known to be short and fixed.
bool has_short_fixed_latency(const Instruction& instruction);

/// Whether this is the last MMA before a `wgmma.commit_group`, which names the group's scoreboard.
bool closes_tensor_group(const Instruction& instruction);

/// `cp.async`, and `cp.async.commit_group`.
inline bool is_async_copy(const Instruction& instruction) {
  return instruction.family() == "LDGSTS";
}
inline bool closes_copy_group(const Instruction& instruction) {
  return instruction.family() == "LDGDEPBAR";
}

/// A block can only wait for another one by polling memory.
inline bool may_poll(const Instruction& instruction) {
  return instruction.writes.general.any() &&
         instruction.mnemonic.find(".STRONG") != std::string::npos;
}

/// The number that ends the operands, as in `USETMAXREG UP0, 0xf0` and `DEPBAR.LE gsb0, 0x1`.
std::uint32_t last_number(const Instruction& instruction);

}  // namespace tuner::tracer::nvidia
