#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuner/v1/values.hpp>
#include <vector>

#include "agent/interface/candidate.hpp"
#include "harness/task/method.hpp"
#include "harness/task/project.hpp"
#include "harness/task/shapes.hpp"
#include "harness/task/vendor.hpp"
#include "platform/enum_names.hpp"
#include "platform/files.hpp"

namespace tuner::harness {

constexpr std::size_t source_limit_bytes = std::size_t{1} << 20;
constexpr int most_iterations = 100'000;

struct SourceFile {
  std::string name;
  std::string text;
};

/// Everything that the GPU's machine needs to know about a task, apart from its jobs.
struct PortableTask {
  std::string name;
  std::string fingerprint;
  std::optional<std::string> architecture;
  std::vector<SourceFile> plugin_sources;
  std::vector<std::string> libraries;
  std::shared_ptr<const Project> project{};  ///< Set for a command task, which has no plug-in.
  Path plugin_data{};                        ///< A folder that the plug-in may read, or empty.
  FileHashes data_sha256{};  ///< The data is not sent, so the GPU's machine verifies its own copy.

  Vendor vendor() const { return vendor_of(architecture.value_or("")); }
};

struct TaskFile {
  Path file;
  std::string name;
  std::string description;
  DataType dtype = DataType::fp32;
  std::optional<std::string> architecture;  ///< Such as "sm_90a". The default is the GPU's own.
  SourceFile seed;
  std::vector<SourceFile> plugin_sources;
  std::vector<std::string> libraries;
  Path plugin_data;
  std::shared_ptr<const Project> project;
  FileHashes folder_sha256;  ///< Hashes of the `plugin_data` files or the project's sources.
  std::vector<Case> cases;   ///< The scored ones first.
  std::vector<HiddenShape> hidden_shapes;
  double tolerance = 0;
  Method method;
  std::vector<agent::Knob> knobs;
  int iterations = 16;
  int launch_timeout_seconds = 10;

  agent::Candidate seed_candidate() const;
  Vendor vendor() const { return vendor_of(architecture.value_or("")); }
  PortableTask portable() const;

  /// Hashes everything that affects a candidate's answer, but not the task file's formatting.
  std::string fingerprint() const;

  /// Hashes each file that the fingerprint covers, so that a changed file can be named.
  FileHashes file_hashes() const;
};

/// Hashes the files of a data folder, keyed by their paths within it.
FileHashes hash_data(const Path& folder);

/// Finds the file, and reads it with the sources that it names. Throws InputError.
TaskFile load_task(const std::string& name);

/// Describes the parsed task, omitting what the agent must not see.
std::string describe(const TaskFile& task);

}  // namespace tuner::harness
