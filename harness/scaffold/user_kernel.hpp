// Reads a kernel out of someone's CUDA file. This is no compiler: macros are not expanded.
#pragma once

#include <optional>
#include <string>
#include <tuner/v1/values.hpp>
#include <vector>

#include "platform/files.hpp"

namespace tuner::harness {

struct Parameter {
  enum class Kind : std::uint8_t { tensor, size, real, flag };

  Kind kind = Kind::size;
  std::string name;
  std::string type;  ///< Without qualifiers, and for a tensor, of its elements.
  DataType elements = DataType::fp32;
  bool is_const = false;
};

struct UserKernel {
  std::string name;
  std::string scope;  ///< "outer::inner::".
  std::vector<Parameter> parameters;
  std::string body;    ///< Without comments.
  std::string launch;  ///< The file's own, if it has one.
  /// With its own headers in place, without `main`, and with the kernel `extern "C"`.
  std::string source;
};

/// Without a name, the file must have one kernel. Throws InputError.
UserKernel read_user_kernel(const Path& file, const std::optional<std::string>& name);

/// The groups of the first match, with the whole as number 0. Empty if there is none.
std::vector<std::string> find_match(const std::string& text, const std::string& pattern);

}  // namespace tuner::harness
