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

/// All that a GPU's machine needs of a task, beside its jobs.
struct PortableTask {
  std::string name;
  std::string fingerprint;
  std::optional<std::string> architecture;
  std::vector<SourceFile> plugin_sources;
  std::vector<std::string> libraries;
  std::shared_ptr<const Project> project{};  ///< A command task has this, and no plug-in.
  Path plugin_data{};                        ///< A folder that the plug-in may read, or empty.
  FileHashes data_sha256{};  ///< The folder does not travel, so the GPU's machine checks its copy.

  Vendor vendor() const { return vendor_of(architecture.value_or("")); }
};

struct TaskFile {
  Path file;
  std::string name;
  std::string description;
  DataType dtype = DataType::fp32;
  std::optional<std::string> architecture;  ///< "sm_90a". Without one, the GPU's own.
  SourceFile seed;
  std::vector<SourceFile> plugin_sources;
  std::vector<std::string> libraries;
  Path plugin_data;
  std::shared_ptr<const Project> project;
  FileHashes folder_sha256;  ///< Of the files in `plugin_data`, or of the project's sources.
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

  /// Covers all that decides a GPU's answer to a candidate, and nothing of how the file is spelled.
  std::string fingerprint() const;

  /// Of each file that the fingerprint covers, so that a change can be named.
  FileHashes file_hashes() const;
};

/// By their paths in the folder.
FileHashes hash_data(const Path& folder);

/// Finds the file, and reads it with the sources that it names. Throws InputError.
TaskFile load_task(const std::string& name);

/// The task as understood, less what the agent must not see.
std::string describe(const TaskFile& task);

}  // namespace tuner::harness
