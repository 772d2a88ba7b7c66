#include <bit>

#include "tests/amd/interpreter/wave.hpp"

namespace tuner::test::amd {
namespace {

using Number = std::uint64_t;

struct Inputs {
  Number a = 0;
  Number b = 0;
  Number c = 0;
  std::uint32_t lane = 0;

  Number lanes_below() const { return (Number{1} << lane) - 1; }
};

constexpr Number low_24 = 0xffffff;
constexpr Number lane_word = 0xffffffff;

const std::map<std::string, Number (*)(Inputs)> lane_arithmetic{
    {"v_mov_b32", [](Inputs x) { return x.a; }},
    {"v_mov_b64", [](Inputs x) { return x.a; }},
    {"v_accvgpr_read_b32", [](Inputs x) { return x.a; }},
    {"v_accvgpr_write_b32", [](Inputs x) { return x.a; }},
    {"v_accvgpr_mov_b32", [](Inputs x) { return x.a; }},
    {"v_and_b32", [](Inputs x) { return x.a & x.b; }},
    {"v_or_b32", [](Inputs x) { return x.a | x.b; }},
    {"v_xor_b32", [](Inputs x) { return x.a ^ x.b; }},
    {"v_xor3_b32", [](Inputs x) { return x.a ^ x.b ^ x.c; }},
    {"v_add_u32", [](Inputs x) { return x.a + x.b; }},
    {"v_add3_u32", [](Inputs x) { return x.a + x.b + x.c; }},
    {"v_sub_u32", [](Inputs x) { return x.a - x.b; }},
    {"v_subrev_u32", [](Inputs x) { return x.b - x.a; }},
    {"v_mul_lo_u32", [](Inputs x) { return x.a * x.b; }},
    {"v_mul_u32_u24", [](Inputs x) { return (x.a & low_24) * (x.b & low_24); }},
    {"v_mad_u32_u24", [](Inputs x) { return (x.a & low_24) * (x.b & low_24) + x.c; }},
    {"v_lshlrev_b32", [](Inputs x) { return x.b << (x.a & 31); }},
    {"v_lshlrev_b64", [](Inputs x) { return x.b << (x.a & 63); }},
    {"v_lshrrev_b32", [](Inputs x) { return x.b >> (x.a & 31); }},
    {"v_lshl_add_u32", [](Inputs x) { return (x.a << (x.b & 31)) + x.c; }},
    {"v_lshl_add_u64", [](Inputs x) { return (x.a << (x.b & 7)) + x.c; }},
    {"v_add_lshl_u32", [](Inputs x) { return (x.a + x.b) << (x.c & 31); }},
    {"v_lshl_or_b32", [](Inputs x) { return x.a << (x.b & 31) | x.c; }},
    {"v_bfe_u32", [](Inputs x) { return x.a >> (x.b & 31) & ((Number{1} << (x.c & 31)) - 1); }},
    {"v_mbcnt_lo_u32_b32",
     [](Inputs x) { return x.b + std::bitset<32>(x.a & x.lanes_below()).count(); }},
    {"v_mbcnt_hi_u32_b32",
     [](Inputs x) { return x.b + std::bitset<32>(x.a & x.lanes_below() >> 32).count(); }}};

/// These also write a bit for each lane, to their second operand.
const std::map<std::string, Number (*)(Inputs)> carrying{
    {"v_add_co_u32", [](Inputs x) { return x.a + x.b; }},
    {"v_addc_co_u32", [](Inputs x) { return x.a + x.b + (x.c >> x.lane & 1); }},
    {"v_mad_u64_u32", [](Inputs x) { return x.a * x.b + x.c; }}};

/// By what stands between "v_cmp_" and "_u32".
const std::map<std::string, bool (*)(Inputs)> comparisons{
    {"eq", [](Inputs x) { return x.a == x.b; }}, {"ne", [](Inputs x) { return x.a != x.b; }},
    {"gt", [](Inputs x) { return x.a > x.b; }},  {"ge", [](Inputs x) { return x.a >= x.b; }},
    {"lt", [](Inputs x) { return x.a < x.b; }},  {"le", [](Inputs x) { return x.a <= x.b; }}};

Inputs inputs_of(Wave& wave, const Step& step, std::size_t first, std::uint32_t lane) {
  const auto input = [&](std::size_t index) -> Number {
    if (index >= step.operands.size()) return 0;
    const Operand& operand = step.operands[index];
    const bool is_narrow = operand.places.empty() && !step.name.ends_with("64");
    return wave.read(operand, lane) & (is_narrow ? lane_word : ~Number{0});
  };
  return {input(first), input(first + 1), input(first + 2), lane};
}

void calculate_lanes(Wave& wave, const Step& step) {
  for (const std::uint32_t lane : wave.active_lanes()) {
    const Number result = lane_arithmetic.at(step.name)(inputs_of(wave, step, 1, lane));
    if (const Step* partner = step.partner.get()) {
      wave.write(partner->operands[0],
                 lane_arithmetic.at(partner->name)(inputs_of(wave, *partner, 1, lane)), lane);
    }
    wave.write(step.operands[0], result, lane);
  }
}

void carry(Wave& wave, const Step& step) {
  Number carries = 0;
  for (const std::uint32_t lane : wave.active_lanes()) {
    const Number result = carrying.at(step.name)(inputs_of(wave, step, 2, lane));
    wave.write(step.operands[0], result, lane);
    if (step.operands[0].places.size() == 1) carries |= (result >> 32 & 1) << lane;
  }
  wave.write(step.operands[1], carries);
}

void compare(Wave& wave, const Step& step) {
  const auto holds = comparisons.at(step.name.substr(step.name.size() - 6, 2));
  Number bits = 0;
  for (const std::uint32_t lane : wave.active_lanes()) {
    if (holds(inputs_of(wave, step, step.operands.size() - 2, lane))) bits |= Number{1} << lane;
  }
  if (step.operands.size() == 3) wave.write(step.operands[0], bits);
  if (step.name.starts_with("v_cmpx")) wave.write(wave.mask(place::exec), bits);
}

/// No true product: it only makes every result depend on what a true one reads, across lanes.
void stand_in_for_product(Wave& wave, const Step& step) {
  const std::vector<std::uint32_t>& sums = step.operands[3].places;
  std::vector<Wave::Lanes> results(step.operands[0].places.size());
  for (std::uint32_t lane = 0; lane < wave.lanes; ++lane) {
    const Number term = wave.read(step.operands[1], lane) * wave.read(step.operands[2], lane ^ 1);
    for (std::size_t word = 0; word < results.size(); ++word) {
      results[word].at(lane) = static_cast<std::uint32_t>(term * (word + 1)) +
                               (sums.empty() ? 0 : wave.word(sums[word], lane));
    }
  }
  for (std::size_t word = 0; word < results.size(); ++word) {
    for (std::uint32_t lane = 0; lane < wave.lanes; ++lane) {
      wave.word(step.operands[0].places[word], lane) = results[word].at(lane);
    }
  }
}

}  // namespace

bool run_vector(Wave& wave, const Step& step) {
  const auto chosen_lane = [&] { return static_cast<std::uint32_t>(wave.read(step.operands[2])); };
  if (lane_arithmetic.contains(step.name) &&
      (!step.partner || lane_arithmetic.contains(step.partner->name))) {
    calculate_lanes(wave, step);
  } else if (carrying.contains(step.name)) {
    carry(wave, step);
  } else if (step.name.starts_with("v_cmp") && step.name.ends_with("_u32")) {
    compare(wave, step);
  } else if (step.name == "v_writelane_b32") {
    wave.write(step.operands[0], wave.read(step.operands[1]), chosen_lane());
  } else if (step.name == "v_readlane_b32") {
    wave.write(step.operands[0], wave.read(step.operands[1], chosen_lane()));
  } else if (step.instruction.operation == Operation::mma) {
    stand_in_for_product(wave, step);
  } else {
    return false;
  }
  return true;
}

}  // namespace tuner::test::amd
