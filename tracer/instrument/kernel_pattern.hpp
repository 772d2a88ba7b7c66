#pragma once

#include <memory>
#include <string>

namespace tuner::tracer {

/// The value of `--kernel`.
class KernelPattern {
 public:
  /// Throws InputError for an invalid regular expression. The empty pattern matches every name.
  explicit KernelPattern(const std::string& pattern);

  /// The pattern may match any part of the mangled or the demangled name.
  bool matches(const std::string& name) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace tuner::tracer
