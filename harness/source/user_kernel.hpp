// One kernel from a user's CUDA file.
#pragma once

#include "harness/source/cuda_file.hpp"

namespace tuner::harness {

struct Parameter {
  enum class Kind : std::uint8_t { tensor, integer, real, flag, other };

  Kind kind = Kind::other;
  std::string name;
  std::string type;  ///< Without qualifiers. For a pointer, the element type.
  ElementType elements{};
  bool is_pointer = false;
  bool is_const = false;

  std::string declaration() const;
};

struct UserKernel {
  CudaFile file;
  Function function;
  std::vector<std::string> template_arguments{};
  std::vector<Parameter> parameters{};
  Tokens body{};  ///< With macros and template parameters replaced.

  const std::string& name() const { return function.name; }
  bool is_template() const { return !function.template_parameters.empty(); }

  /// Returns a name such as "::outer::name<float, 4>".
  std::string qualified_name() const;

  /// Replaces the macros and template parameters in `code`.
  Tokens expand(TokenSpan code) const;
};

/// Without `name`, the file must have exactly one kernel. A template's arguments come from `name`,
/// from `instance` (a demangled name), or from the file's own use of it. Throws InputError.
UserKernel read_user_kernel(const Path& file, const std::optional<std::string>& name,
                            const std::string& instance = "");

}  // namespace tuner::harness
