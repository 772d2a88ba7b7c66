#include "tracer/baselines/preservation.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "tracer/nvidia/isa/code_offsets.hpp"

namespace tuner::tracer::nvidia::ptx {
namespace {

std::string without_offset(const Instruction& instruction) {
  const Word word =
      holds_code_offset(instruction) ? retargeted(instruction, 0, 1) : instruction.word;
  return std::string(word.bytes());
}

}  // namespace

// The longest common subsequence, by Hunt and Szymanski's method.
double preserved_percent(const Code& original, const Code& recompiled) {
  std::map<std::string, std::vector<std::size_t>> falling_places;
  for (std::size_t at = recompiled.size(); at-- > 0;) {
    falling_places[without_offset(recompiled[at])].push_back(at);
  }
  std::vector<std::size_t> earliest_ends;  // For each length, the earliest end of a subsequence.
  for (const Instruction& instruction : original) {
    for (const std::size_t place : falling_places[without_offset(instruction)]) {
      const auto end = std::ranges::lower_bound(earliest_ends, place);
      if (end == earliest_ends.end()) {
        earliest_ends.push_back(place);
      } else {
        *end = place;
      }
    }
  }
  return 100 * static_cast<double>(earliest_ends.size()) / static_cast<double>(original.size());
}

}  // namespace tuner::tracer::nvidia::ptx
