#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuner/v1/values.hpp>
#include <vector>

#include "agent/interface/candidate.hpp"
#include "harness/task/language.hpp"
#include "harness/task/method.hpp"
#include "harness/task/project.hpp"
#include "harness/task/pytorch_task.hpp"
#include "harness/task/shapes.hpp"
#include "harness/task/vendor.hpp"
#include "platform/enum_names.hpp"
#include "platform/files.hpp"

namespace tuner::harness {

constexpr int most_iterations = 100'000;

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
  std::vector<SourceFile> pytorch_sources{};  ///< Set for a PyTorch task, which has no plug-in.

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
  std::shared_ptr<const PytorchTask> pytorch;
  bool has_seed = true;  ///< If not, `seed` is a PyTorch task's placeholder.
  bool allows_libraries = false;
  FileHashes folder_sha256;  ///< Hashes of the `plugin_data` files or the project's sources.
  std::vector<Case> cases;   ///< The scored ones first.
  std::vector<HiddenShape> hidden_shapes;
  double tolerance = 0;
  Method method;
  std::vector<agent::Knob> knobs;
  int iterations = 16;
  int launch_timeout_seconds = 10;

  agent::Candidate seed_candidate() const;
  Language language_of(const std::string& source) const;

  /// A command task's oracle is its reference, and it has only the distributions that it lists.
  Method method_for_jobs() const;

  Vendor vendor() const { return vendor_of(architecture.value_or("")); }
  PortableTask portable() const;

  /// Hashes everything that affects a candidate's answer, but not the task file's formatting.
  std::string fingerprint() const;

  /// Hashes each file that the fingerprint covers, so that a changed file can be named.
  FileHashes file_hashes() const;
};

/// Hashes the files of a data folder, keyed by their paths within it.
FileHashes hash_data(const Path& folder);

/// The file of a task that has a folder of its own.
constexpr const char* task_file_name = "task.yaml";

/// Finds the file, and reads it with the sources that it names. A `.py` file is a task as it
/// stands. Throws InputError.
TaskFile load_task(const std::string& name);

/// Describes a shape as the fingerprint and `describe` do.
std::string describe(const Case& subject);

}  // namespace tuner::harness
