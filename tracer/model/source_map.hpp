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
  std::string text;  ///< Empty if the file was not available.
};

struct SourceMap {
  static constexpr std::int32_t nowhere = -1;

  /// The source lines that produced code, and the lines around them, in order.
  std::vector<SourceText> lines;
  /// For each instruction, an index into `lines`. Empty without line information.
  std::vector<std::int32_t> places;
};

struct Listing {
  /// Entry i is at byte offset `i * bytes_each`. Empty entries follow a longer instruction.
  std::vector<std::string> instructions;
  std::uint32_t bytes_each = 0;
  SourceMap source;
};

/// The text of each source file, keyed by its path in the line table.
using SourceFiles = std::map<std::string, std::string>;

/// Returns a range such as "kernel.cu:12-20" around the source line that produced most of `code`.
/// The result is empty if `code` has no line information.
std::string describe_source(const SourceMap& map, const std::vector<CodeRange>& code,
                            std::uint32_t instruction_bytes);

}  // namespace tuner::tracer
