#pragma once

#include <memory>
#include <string>

namespace tuner::tracer {

/// The value of `--kernel`.
class KernelPattern {
 public:
  /// Throws InputError if it is no regular expression. The empty one matches all.
  explicit KernelPattern(const std::string& pattern);

  /// Anywhere in the name, as it is in the binary or demangled.
  bool matches(const std::string& name) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace tuner::tracer
