// Follows the values in a launch back through the host code in front of it. Each becomes an
// expression that holds outside that code, so it is the compiler that computes it.
#pragma once

#include <array>

#include "harness/source/cuda_file.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {

struct Call {
  const Function* caller = nullptr;
  std::size_t at = 0;  ///< In the caller's body.
  TokenSpan whole;
  std::vector<TokenSpan> template_arguments{};
  std::vector<TokenSpan> configuration{};  ///< Between `<<<` and `>>>`.
  std::vector<TokenSpan> arguments{};
};

/// A launch, then the call of the function that holds it, and so on outward.
using CallChain = std::vector<Call>;

/// Each way in which the file comes to launch the kernel. Throws InputError if it cannot be read.
std::vector<CallChain> find_launches(const CudaFile& file, const std::string& kernel);

/// The file does not settle a value. The message names it, and says why.
class UnknownValue : public InputError {
 public:
  using InputError::InputError;
};

class HostValues {
 public:
  /// A variable, a parameter or a macro.
  struct Symbol {
    Declaration declaration;
    std::size_t frame = 0;  ///< Into the chain. Its size, outside any function.
    bool is_macro = false;
    std::optional<std::size_t> parameter_number{};
    bool is_template_parameter = false;
  };

  HostValues(const CudaFile& file, CallChain chain) : file_(file), chain_(std::move(chain)) {}

  // These take tokens of the launch, and throw UnknownValue.
  std::string value_of(TokenSpan tokens) { return resolve(tokens, 0, chain_.front().at); }
  std::array<std::string, 3> axes_of(TokenSpan tokens) { return axes_in(value_of(tokens)); }
  std::vector<std::string> template_arguments();
  std::string value_of(const Symbol& symbol);

  /// If the tokens are just a name: the first symbol that held its value.
  std::optional<Symbol> origin_of(TokenSpan tokens) const;

  /// What a pointer was made from, such as `x + 1`, and the bytes that `cudaMalloc` gave it.
  Tokens pointer_origin(TokenSpan tokens) const;
  std::optional<std::string> allocated_bytes(TokenSpan tokens);

  /// From here on the symbol stands for this key of the shape. Returns the key, which differs from
  /// `wanted` if that cannot be one.
  std::string make_key(const Symbol& symbol, std::string wanted);
  void drop_key(const Symbol& symbol) { keys_.erase(symbol.declaration.offset); }
  std::optional<std::string> key_of(const Symbol& symbol) const;

  struct Key {
    std::string name;
    std::string type;
  };

  /// Also those made of sizes that come from outside the file, as values were followed.
  const std::map<std::size_t, Key>& keys() const { return keys_; }

 private:
  std::optional<Symbol> find(const std::string& name, std::size_t frame, std::size_t at) const;
  std::optional<Symbol> find_local(const std::string& name, std::size_t frame,
                                   std::size_t at) const;
  std::optional<TokenSpan> given_for(const Symbol& parameter) const;
  std::size_t place_of(const Symbol& symbol) const;
  std::vector<std::size_t> changes_of(const Symbol& symbol) const;
  bool is_changed_at(TokenSpan code, std::size_t at) const;
  bool is_key(const std::string& name) const;

  std::string resolve(TokenSpan written, std::size_t frame, std::size_t at);
  std::string resolve_name(const Symbol& symbol, std::size_t at);
  std::string first_value(const Symbol& symbol);
  std::string value_at(const Symbol& symbol, std::size_t at);
  std::string after_change(const Symbol& symbol, const std::string& before, std::size_t change);
  void require_pure(const std::string& function, int depth = 0) const;
  std::array<std::string, 3> axes_in(const std::string& value) const;

  const CudaFile& file_;
  CallChain chain_;
  std::map<std::size_t, Key> keys_;  ///< By the offset of the symbol's declaration.
  int steps_ = 0;
};

}  // namespace tuner::harness
