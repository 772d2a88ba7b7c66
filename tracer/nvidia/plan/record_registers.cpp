#include "tracer/nvidia/plan/record_registers.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

namespace tuner::tracer::nvidia {
namespace {

constexpr std::uint32_t widest_store_words = 4;

std::optional<RegisterRun> find_run(std::span<const RegisterSet> taken,
                                    const RegisterSet& avoided) {
  const auto count = std::bit_ceil(static_cast<std::uint32_t>(taken.size()));
  // Bit n is set if the run cannot start at Rn. Padding words use the last word's constraints.
  RegisterSet blocked;
  for (std::size_t word = 0; word < count; ++word) {
    blocked |= (taken[std::min(word, taken.size() - 1)] | avoided) >> word;
  }
  for (std::uint32_t end = 256; end >= count; end -= count) {
    if (!blocked[end - count]) return RegisterRun{end - count, count};
  }
  return std::nullopt;
}

}  // namespace

RegisterSet taken_at(const SplicePlan& plan, Site site) {
  const RegisterUse& use = plan.use[site.instruction];
  // Besides its guard, an EXIT can have a predicate operand, which the probe does not evaluate.
  const bool leaves =
      site.arrivals == Site::Arrivals::exiting && plan.code[site.instruction].operands.empty();
  return leaves ? use.out_of_bounds | plan.cursor.general() : use.busy;
}

std::optional<std::vector<Piece>> assign_registers(std::vector<RegisterSet> taken,
                                                   std::span<const RegisterSet> avoided) {
  std::vector<Piece> pieces;
  for (std::uint32_t word = 0; word < taken.size(); word += pieces.back().registers.count) {
    std::optional<RegisterRun> run;
    for (std::uint32_t width = widest_store_words; !run && width > 0; width /= 2) {
      if (word % width != 0) continue;
      const auto words =
          std::span(taken).subspan(word, std::min<std::size_t>(width, taken.size() - word));
      for (std::size_t level = avoided.size() + 1; !run && level-- > 0;) {
        run = find_run(words, level > 0 ? avoided[level - 1] : RegisterSet());
      }
    }
    if (!run) return std::nullopt;
    pieces.push_back({word, *run});
    for (RegisterSet& set : taken) set |= run->set();
  }
  return pieces;
}

std::uint32_t register_of(std::span<const Piece> pieces, std::uint32_t word) {
  while (word >= pieces.front().first_word + pieces.front().registers.count) {
    pieces = pieces.subspan(1);
  }
  return pieces.front().registers.first + word - pieces.front().first_word;
}

std::vector<RegisterRun> find_scratch(RegisterSet taken, const RegisterSet& avoided) {
  std::vector<RegisterRun> runs;
  for (std::uint32_t width = widest_store_words; runs.empty() && width > 0; width /= 2) {
    for (const RegisterSet& also : {avoided, avoided, RegisterSet(), RegisterSet()}) {
      const auto first = find_free(taken | also, width);
      if (!first || runs.size() == 2) continue;
      runs.push_back({*first, width});
      taken |= runs.back().set();
    }
  }
  return runs;
}

}  // namespace tuner::tracer::nvidia
