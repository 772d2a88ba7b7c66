// Probes that count how often each basic block runs, with how many lanes, and how each access to
// memory spreads over sectors and banks. They slow a kernel many times over, but change no result.
#pragma once

#include <span>

#include "tracer/model/instruction_counts.hpp"
#include "tracer/nvidia/plan/plan.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {

enum class Counted : std::uint8_t { blocks, blocks_and_accesses };

struct CountingProbes {
  struct Probe {
    std::size_t instruction = 0;
    bool is_access = false;
    std::uint32_t first_counter = 0;
  };

  Insertions insertions;
  std::vector<Probe> probes;
  std::uint32_t counters = 0;
  std::uint32_t left_out = 0;  ///< Blocks and accesses without a probe, and calls not entered.

  std::size_t words() const;
};

/// `plan.cursor.address_pair` must hold the scratch memory's address when the probes run.
CountingProbes write_counting_probes(const SplicePlan& plan, const ControlFlow& flow,
                                     const std::vector<InstructionCounts>& rows, Counted counted);

/// Fills in the counts of `rows`, which has one row for each instruction of `code`.
void read_counters(const CountingProbes& probes, std::span<const std::uint32_t> words,
                   const Code& code, std::vector<InstructionCounts>& rows);

}  // namespace tuner::tracer::nvidia
