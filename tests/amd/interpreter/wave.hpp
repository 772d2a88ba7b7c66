// One wave's registers, and the three units that work on them.
#pragma once

#include "tests/amd/interpreter/device.hpp"
#include "tracer/amd/isa/instruction.hpp"

namespace tuner::test::amd {

struct Operand {
  std::vector<std::uint32_t> places;
  std::uint64_t constant = 0;  ///< If there are none.
};

struct Step {
  /// Its name is that of the oldest target, with no encoding.
  explicit Step(const std::string& text);

  Instruction instruction;
  std::string name;
  std::vector<Operand> operands;
  std::unique_ptr<Step> partner;  ///< The second half of a dual instruction.
};

struct Wave {
  enum class State : std::uint8_t { running, at_barrier, ended };
  using Lanes = std::array<std::uint32_t, 64>;

  Wave(Device& owner, const Descriptor& granted, std::vector<char>& block_memory);

  /// Throws Fault at a register that the descriptor does not grant.
  std::uint32_t& word(std::uint32_t place, std::uint32_t lane = 0);
  /// The low two words. Throws Fault at a scalar whose value has not arrived.
  std::uint64_t read(const Operand& operand, std::uint32_t lane = 0);
  void write(const Operand& operand, std::uint64_t value, std::uint32_t lane = 0);
  /// VCC or EXEC, as wide as the wave.
  Operand mask(std::uint32_t place) const;
  std::vector<std::uint32_t> active_lanes();
  void advance();

  Device& device;
  const Descriptor& descriptor;
  std::vector<char>& shared;
  std::uint32_t lanes = descriptor.lanes();
  std::uint32_t unit = 0;
  std::uint64_t next_address = 0;
  State state = State::running;
  std::vector<Lanes> registers;
  /// Scalar results arrive as late as they may: at the next wait for all of them.
  std::map<std::uint32_t, std::uint32_t> arriving;
};

// Each returns whether the instruction is one of its own.
bool run_scalar(Wave& wave, const Step& step);
bool run_vector(Wave& wave, const Step& step);
bool run_access(Wave& wave, const Step& step);

}  // namespace tuner::test::amd
