// One kernel out of someone's CUDA file.
#pragma once

#include "harness/source/cuda_file.hpp"

namespace tuner::harness {

struct Parameter {
  enum class Kind : std::uint8_t { tensor, integer, real, flag, other };

  Kind kind = Kind::other;
  std::string name;
  std::string type;  ///< Without qualifiers, and for a pointer, of its elements.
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

  /// "::outer::name<float, 4>".
  std::string qualified_name() const;

  /// With macros and template parameters replaced.
  Tokens expand(TokenSpan code) const;
};

/// Without a name, the file must have one kernel. A template's arguments come from the name, from
/// `instance`, which is a demangled name, or from the file's own use of it. Throws InputError.
UserKernel read_user_kernel(const Path& file, const std::optional<std::string>& name,
                            const std::string& instance = "");

}  // namespace tuner::harness
