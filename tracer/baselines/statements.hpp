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
  std::string text;                    ///< The full text, with its colon or semicolon.
  std::string name{};                  ///< "bar.sync", ".loc", or a label's name.
  std::string guard{};                 ///< "%p1", "!%p1" or empty.
  std::string operands{};              ///< Without the semicolon.
  std::vector<std::size_t> targets{};  ///< The labels that a branch may go to.

  /// Whether `name` equals `words`, or begins with `words` and a dot.
  bool is(std::string_view words) const;
  bool exits() const { return is("ret") || is("exit"); }
  bool falls_through() const;
  /// Moves do not count, since ptxas eliminates most of them.
  bool takes_time() const { return kind == Kind::instruction && !is("mov"); }
};

using Body = std::vector<Statement>;

/// The four parts together are the module's text, without comments.
struct KernelText {
  std::string before;
  std::string declaration;
  Body body;  ///< The statements between the outer braces. The last never falls through.
  std::string after;
};

/// Throws InputError if the module has no such kernel, or the kernel cannot be parsed.
KernelText read_kernel(std::string_view module, const std::string& kernel);

}  // namespace tuner::tracer::nvidia::ptx
