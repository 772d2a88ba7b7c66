// Evaluates a kernel's expressions over all threads at once, and records what they access.
#pragma once

#include <functional>

#include "harness/source/expression.hpp"
#include "harness/source/kernel_use.hpp"

namespace tuner::harness {

struct IndexValue {
  std::optional<IndexRange> range{};  ///< Of an integer, or of a pointer's offset in elements.
  std::set<std::string> keys{};       ///< What it is computed from.
  std::set<std::string> loaded_from{};
  std::string tensor{};  ///< Into which it points.
  double width = 1;      ///< The tensor's elements in what it points to.

  void depend_on(const IndexValue& other);
};

class IndexValues {
 public:
  struct Scope {
    std::map<std::string, IndexValue> variables{};
    std::map<std::string, IndexValue> narrowed{};  ///< Outer variables, as a condition limits them.
    std::set<std::string> checked_keys{};
    bool is_conditional = false;
    bool is_function = false;
  };

  /// Runs the body of one of the file's functions, and returns its result.
  using RunBody = std::function<IndexValue(TokenSpan)>;

  IndexValues(const CudaFile& file, KernelUse& use, RunBody run_body)
      : file_(file), use_(use), run_body_(std::move(run_body)) {}

  void add_tensor(const Parameter& parameter);

  /// What cannot be parsed may do anything with the names in it.
  IndexValue evaluate(TokenSpan tokens);
  IndexValue evaluate(const Expression& expression);
  void declare(const Declaration& declared);

  /// For the rest of the innermost scope.
  void assume(const Expression& condition, bool holds);

  /// The variable runs from its present value up to the bound, in steps.
  void count_up(const std::string& name, const IndexValue& step, IndexValue bound,
                bool includes_bound);

  /// The variable may hold anything from here on.
  void forget(const std::string& name);

  /// The kernel may do anything with the tensor that this points into.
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
