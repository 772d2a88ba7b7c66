// The outline of someone's CUDA file: its macros, variables, types and functions. This is no
// compiler. Of the conditional directives, it follows only `#if 0`.
#pragma once

#include <map>
#include <optional>
#include <tuner/v1/values.hpp>

#include "harness/source/tokens.hpp"
#include "platform/files.hpp"

namespace tuner::harness {

/// Of a variable or a parameter.
struct Declaration {
  std::string name;  ///< Empty for a parameter without one.
  std::size_t offset = 0;
  std::string type;  ///< Without qualifiers. For a pointer or an array, that of its elements.
  int indirections = 0;
  bool is_const = false;  ///< For a pointer, its elements are.
  bool is_reference = false;
  bool is_array = false;
  Tokens value{};  ///< Its initialiser, or its default.
};

/// Empty if the statement, given without its semicolon, declares no variable.
std::vector<Declaration> read_declarations(TokenSpan statement);

std::vector<Declaration> read_parameters(TokenSpan list);

struct Function {
  std::string name;
  std::string scope;  ///< "outer::inner::".
  Tokens head;        ///< Up to its name, and with it.
  std::vector<Declaration> template_parameters;
  std::vector<Declaration> parameters;
  Tokens body;  ///< With its braces. Empty if this only declares it.
  /// Of an explicit instantiation.
  std::optional<Tokens> template_arguments{};

  bool is_kernel() const { return contains(head, "__global__"); }
};

struct Macro {
  std::optional<std::vector<std::string>> parameters;
  Tokens body;
  Token directive;
  int definitions = 0;
  bool is_undefined_somewhere = false;
  bool is_default = false;  ///< It stands under an `#ifndef` of its own name.
};

/// A type that tensors can be made of. `float4` has four lanes.
struct ElementType {
  DataType type = DataType::fp32;
  std::uint64_t lanes = 1;
};

/// By its C++ name.
std::optional<ElementType> find_element_type(const std::string& name);
std::string cuda_name_of(DataType type);

struct CudaFile {
  /// Throws InputError.
  explicit CudaFile(std::string source);

  /// With each macro that has one definition replaced, and each name in `replacements`.
  Tokens expand(TokenSpan code, const std::map<std::string, Tokens>& replacements = {}) const;

  /// With typedefs and macros followed.
  std::string plain_type(std::string type) const;

  /// The one definition of this name, if there is just one.
  const Function* find_function(const std::string& name) const;

  std::string text;
  Tokens tokens;  ///< Without directives.
  std::map<std::string, Macro> macros;
  std::multimap<std::string, Declaration> variables;
  std::map<std::string, std::string> type_aliases;
  std::map<std::string, std::vector<Declaration>> structs;
  std::vector<Function> functions;
};

/// The file's text, with the headers that lie beside it in place. Throws InputError.
std::string read_with_own_headers(const Path& file);

}  // namespace tuner::harness
