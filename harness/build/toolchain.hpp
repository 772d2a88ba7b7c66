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
  /// Arguments that only say where things lie. They stay out of the cache's key.
  std::vector<std::string> search_arguments{};
  std::string versions_found_there{};
  /// The files to keep, by the end of their names. Each is kept under that ending alone.
  std::vector<std::string> outputs;
  std::chrono::seconds deadline;
  bool confined =
      false;  ///< Then it can include only the toolkit's, the system's and the SDK's headers.
};

struct CompileError {
  std::string log;
};

/// nvcc, or clang for HIP, behind a cache that is keyed by content. Safe to use from many threads
/// and processes.
class Toolchain {
 public:
  /// What the compiler printed, for a recipe that lists it.
  static constexpr const char* log_output = "compiler.log";

  /// Throws Unavailable if there is no usable compiler.
  explicit Toolchain(const std::string& architecture);

  Vendor vendor() const { return vendor_; }
  const std::string& version() const { return compiler_.version; }

  /// The folder that holds the products.
  std::variant<Path, CompileError> build(const Recipe& recipe) const;

 private:
  Vendor vendor_;
  Compiler compiler_;
  std::vector<std::string> fixed_arguments_;
  std::string sdk_hash_;
};

}  // namespace tuner::harness
