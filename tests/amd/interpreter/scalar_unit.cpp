#include <set>

#include "tests/amd/interpreter/wave.hpp"

namespace tuner::test::amd {
namespace {

using Number = std::uint64_t;
constexpr Number low_word = 0xffffffff;

/// What becomes of SCC.
enum class Flag : std::uint8_t { kept, nonzero, carry, less };

struct Arithmetic {
  Number (*result)(Number, Number);
  Flag flag;
};

/// By the name without its type. A signed sum sets SCC as an unsigned one, since none is looked at.
const std::map<std::string, Arithmetic> arithmetic{
    {"s_mov", {[](Number a, Number) { return a; }, Flag::kept}},
    {"s_movk",
     {[](Number a, Number) { return static_cast<Number>(static_cast<std::int16_t>(a)); },
      Flag::kept}},
    {"s_sext_i32",
     {[](Number a, Number) { return static_cast<Number>(static_cast<std::int16_t>(a)); },
      Flag::kept}},
    {"s_add", {[](Number a, Number b) { return a + b; }, Flag::carry}},
    {"s_addc", {[](Number a, Number b) { return a + b; }, Flag::carry}},
    {"s_sub", {[](Number a, Number b) { return a - b; }, Flag::less}},
    {"s_mul", {[](Number a, Number b) { return a * b; }, Flag::kept}},
    {"s_mul_hi", {[](Number a, Number b) { return a * b >> 32; }, Flag::kept}},
    {"s_min", {[](Number a, Number b) { return std::min(a, b); }, Flag::less}},
    {"s_and", {[](Number a, Number b) { return a & b; }, Flag::nonzero}},
    {"s_andn2", {[](Number a, Number b) { return a & ~b; }, Flag::nonzero}},
    {"s_or", {[](Number a, Number b) { return a | b; }, Flag::nonzero}},
    {"s_xor", {[](Number a, Number b) { return a ^ b; }, Flag::nonzero}},
    {"s_lshl", {[](Number a, Number b) { return a << (b & 63); }, Flag::nonzero}},
    {"s_lshr", {[](Number a, Number b) { return a >> (b & 63); }, Flag::nonzero}}};

bool calculate(Wave& wave, const Step& step) {
  const std::string stem = step.name.substr(0, step.name.rfind('_'));
  const Number width = step.name.ends_with("64") ? ~Number{0} : low_word;
  const auto input = [&](std::size_t index) {
    return index < step.operands.size() ? wave.read(step.operands[index]) & width : 0;
  };
  std::uint32_t& scc = wave.word(place::scc);
  if (stem == "s_cmp_eq" || stem == "s_cmp_lg") {
    scc = (input(0) == input(1)) == (stem == "s_cmp_eq") ? 1 : 0;
    return true;
  }
  if (stem == "s_and_saveexec") {
    const Number before = wave.read(wave.mask(place::exec));
    const Number now = input(1) & before;
    wave.write(step.operands[0], before);
    wave.write(wave.mask(place::exec), now);
    scc = now != 0 ? 1 : 0;
    return true;
  }
  const auto found = arithmetic.find(stem);
  if (found == arithmetic.end()) return false;
  const Number first = input(1);
  const Number second = input(2);
  const Number result = found->second.result(first, second) + (stem == "s_addc" ? scc : 0);
  wave.write(step.operands[0], result);
  const Flag flag = step.name == "s_add_u64" ? Flag::kept : found->second.flag;
  if (flag == Flag::nonzero) scc = (result & width) != 0 ? 1 : 0;
  if (flag == Flag::carry) scc = result >> 32 & 1;
  if (flag == Flag::less) scc = first < second ? 1 : 0;
  return true;
}

bool is_taken(Wave& wave, const std::string& name) {
  if (name == "s_branch") return true;
  if (name.starts_with("s_cbranch_scc")) return (wave.word(place::scc) != 0) == name.ends_with('1');
  const std::uint32_t mask = name.starts_with("s_cbranch_exec") ? place::exec : place::vcc;
  return (wave.read(wave.mask(mask)) != 0) == name.ends_with("nz");
}

bool steer(Wave& wave, const Step& step) {
  const Operation operation = step.instruction.operation;
  if (step.instruction.is_short_jump()) {
    const std::int64_t words = static_cast<std::int16_t>(step.instruction.word(0));
    if (is_taken(wave, step.name)) wave.next_address += static_cast<Number>(4 * words);
  } else if (step.name == "s_getpc_b64") {
    wave.write(step.operands[0], wave.next_address);
  } else if (operation == Operation::jump_to_register) {
    wave.next_address = wave.read(step.operands[0]);
  } else if (operation == Operation::call) {
    wave.write(step.operands[0], std::exchange(wave.next_address, wave.read(step.operands[1])));
  } else if (operation == Operation::barrier_wait) {
    wave.state = Wave::State::at_barrier;
  } else if (operation == Operation::exit) {
    wave.state = Wave::State::ended;
  } else {
    return false;
  }
  return true;
}

bool ask_hardware(Wave& wave, const Step& step) {
  Number value = wave.device.turns;
  if (step.name == "s_getreg_b32") {
    const std::string& which = step.instruction.operands[1];
    if (which.find("CYCLES") == std::string::npos) {
      value = which.find("HW_ID") != std::string::npos ? wave.unit : 0;
    }
    wave.write(step.operands[0], value % (Number{1} << wave.device.target.clock_bits()));
    return true;
  }
  if (step.name == "s_memrealtime" || step.name == "s_sendmsg_rtn_b64") {
    value /= Device::turns_in_tick;
  } else if (step.name != "s_memtime") {
    return false;
  }
  wave.arriving[step.operands[0].places.at(0)] = value & low_word;
  wave.arriving[step.operands[0].places.at(1)] = static_cast<std::uint32_t>(value >> 32);
  return true;
}

bool wait(Wave& wave, const Step& step) {
  static const std::set<std::string> without_effect{"s_nop",
                                                    "s_clause",
                                                    "s_delay_alu",
                                                    "s_inst_prefetch",
                                                    "s_barrier_signal",
                                                    "buffer_gl0_inv",
                                                    "buffer_gl1_inv",
                                                    "global_inv",
                                                    "global_wb",
                                                    "s_set_inst_prefetch_distance"};
  if (step.instruction.text.find("lgkmcnt(0)") != std::string::npos ||
      (step.name == "s_wait_kmcnt" && step.operands.at(0).constant == 0)) {
    for (const auto& [place, value] : std::exchange(wave.arriving, {})) wave.word(place) = value;
  }
  return step.name.starts_with("s_wait") || without_effect.contains(step.name);
}

}  // namespace

bool run_scalar(Wave& wave, const Step& step) {
  return wait(wave, step) || steer(wave, step) || ask_hardware(wave, step) || calculate(wave, step);
}

}  // namespace tuner::test::amd
