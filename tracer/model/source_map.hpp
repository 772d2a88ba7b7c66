// One line of source for each instruction, for people to read.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tracer/model/phase.hpp"

namespace tuner::tracer {

struct SourceLine {
  std::string file;  ///< As the compiler recorded it, on the machine that built the kernel.
  std::uint32_t line = 0;

  auto operator<=>(const SourceLine&) const = default;
};

struct SourceText {
  std::string file;  ///< Without its folders.
  std::uint32_t line = 0;
  std::string text;  ///< Empty if the file was not at hand.
};

struct SourceMap {
  static constexpr std::int32_t nowhere = -1;

  /// Those with code and their neighbours, in order.
  std::vector<SourceText> lines;
  /// For each instruction, an index into `lines`. Empty without line information.
  std::vector<std::int32_t> places;
};

struct Listing {
  /// Each `bytes_each` after the one before. A longer instruction is followed by empty ones.
  std::vector<std::string> instructions;
  std::uint32_t bytes_each = 0;
  SourceMap source;
};

/// By the paths in the line table.
using SourceFiles = std::map<std::string, std::string>;

/// "kernel.cu:12-20": the lines around the one that has the most of this code. Empty if none has.
std::string describe_source(const SourceMap& map, const std::vector<CodeRange>& code,
                            std::uint32_t instruction_bytes);

}  // namespace tuner::tracer
