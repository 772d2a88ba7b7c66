// Evaluates a kernel's expressions over all threads at once, and records what they access.
#pragma once

#include <functional>

#include "harness/source/expression.hpp"
#include "harness/source/kernel_use.hpp"

namespace tuner::harness {

struct IndexValue {
  std::optional<IndexRange> range{};  ///< An integer's range, or a pointer's offset in elements.
  std::set<std::string> keys{};       ///< The shape keys that it depends on.
  std::set<std::string> loaded_from{};
  std::string tensor{};  ///< For a pointer, the tensor that it points into.
  double width = 1;      ///< The pointee's size, in tensor elements.

  void depend_on(const IndexValue& other);
};

class IndexValues {
 public:
  struct Scope {
    std::map<std::string, IndexValue> variables{};
    std::map<std::string, IndexValue> narrowed{};  ///< Outer variables, narrowed by a condition.
    std::set<std::string> checked_keys{};
    bool is_conditional = false;
    bool is_function = false;
  };

  /// Runs the body of one of the file's functions, and returns its result.
  using RunBody = std::function<IndexValue(TokenSpan)>;

  IndexValues(const CudaFile& file, KernelUse& use, RunBody run_body)
      : file_(file), use_(use), run_body_(std::move(run_body)) {}

  void add_tensor(const Parameter& parameter);

  /// Tokens that cannot be parsed are assumed to access every tensor that they name, anywhere.
  IndexValue evaluate(TokenSpan tokens);
  IndexValue evaluate(const Expression& expression);
  void declare(const Declaration& declared);

  /// Assumes that the condition equals `holds` for the rest of the innermost scope.
  void assume(const Expression& condition, bool holds);

  /// Models a loop in which the variable counts from its current value up to `bound`.
  void count_up(const std::string& name, const IndexValue& step, IndexValue bound,
                bool includes_bound);

  /// Discards the variable's known range.
  void forget(const std::string& name);

  /// Assumes that the kernel may access any element of the tensor that `value` points into.
  void lose_track(const IndexValue& value);

  IndexValue look_up(const std::string& name);

  std::vector<Scope> scopes{1};

 private:
  enum class Access : std::uint8_t { read, write, update, atomic, uncertain_write };

  std::optional<IndexValue> address_of(const Expression& place);
  IndexValue access(const IndexValue& pointer, Access kind);
  void record_index(const IndexValue& pointer, Access kind, TensorUse& tensor);
  IndexValue assign(const Expression& place, IndexValue value, Access kind);
  IndexValue binary(const std::string& sign, IndexValue left, IndexValue right);
  IndexValue unary(const Expression& expression);
  IndexValue cast(const std::string& type, IndexValue value);
  IndexValue call(const Expression& expression);
  IndexValue call_own(const Function& function, const Expression& expression);
  IndexValue evaluate_if(const Expression& condition, bool holds, const Expression& expression);
  void assume_below(const Expression& index, IndexValue bound, bool includes_bound);
  void note_bound(const IndexValue& index, const IndexValue& bound, bool is_loop);

  const CudaFile& file_;
  KernelUse& use_;
  RunBody run_body_;
  std::map<std::string, Parameter> tensors_;
  std::set<std::string> unlimited_keys_;
  int depth_ = 0;
};

}  // namespace tuner::harness
