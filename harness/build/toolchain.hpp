#pragma once

#include <chrono>
#include <string>
#include <variant>
#include <vector>

#include "harness/machine/toolkit.hpp"
#include "harness/task/task_file.hpp"

namespace tuner::harness {

struct Recipe {
  std::vector<SourceFile> files;
  std::vector<std::string> arguments;
  /// Include and library paths. They are not part of the cache key.
  std::vector<std::string> search_arguments{};
  std::string versions_found_there{};
  /// The outputs to keep, as file name suffixes. Each is cached with the suffix as its name.
  std::vector<std::string> outputs;
  std::chrono::seconds deadline;
  /// If set, the compiler sees only the toolkit's, the system's and the SDK's headers.
  bool confined = false;
  bool optimises_host_code = true;  ///< nvcc optimises device code either way.
};

struct CompileError {
  std::string log;
};

/// Runs nvcc, or clang for HIP, behind a content-addressed cache. It is safe to use from many
/// threads and processes.
class Toolchain {
 public:
  /// A recipe lists this output to keep what the compiler printed.
  static constexpr const char* log_output = "compiler.log";

  /// Throws Unavailable if there is no usable compiler.
  explicit Toolchain(const std::string& architecture);

  Vendor vendor() const { return vendor_; }
  const std::string& version() const { return compiler_.version; }

  /// Returns the cache folder that holds the outputs, or the compiler's errors.
  std::variant<Path, CompileError> build(const Recipe& recipe) const;

 private:
  Vendor vendor_;
  Compiler compiler_;
  std::vector<std::string> fixed_arguments_;
  std::string sdk_hash_;
};

}  // namespace tuner::harness
