// One kernel of a PTX module, read only as far as its control flow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tuner::tracer::nvidia::ptx {

struct Statement {
  enum class Kind : std::uint8_t { instruction, label, directive, brace };

  Kind kind = Kind::instruction;
  std::string text;                    ///< Whole, with its colon or semicolon.
  std::string name{};                  ///< "bar.sync", ".loc", or a label's.
  std::string guard{};                 ///< "%p1", "!%p1" or empty.
  std::string operands{};              ///< Without the semicolon.
  std::vector<std::size_t> targets{};  ///< The labels that a branch may go to.

  /// Whether its name is these words, or begins with them and a dot.
  bool is(std::string_view words) const;
  bool exits() const { return is("ret") || is("exit"); }
  bool falls_through() const;
  /// Few moves survive ptxas.
  bool takes_time() const { return kind == Kind::instruction && !is("mov"); }
};

using Body = std::vector<Statement>;

/// Its four parts make up the module, without the comments.
struct KernelText {
  std::string before;
  std::string declaration;
  Body body;  ///< Between the outer braces. It cannot run off its end.
  std::string after;
};

/// Throws InputError if the module has no such kernel, or that cannot be read.
KernelText read_kernel(std::string_view module, const std::string& kernel);

}  // namespace tuner::tracer::nvidia::ptx
