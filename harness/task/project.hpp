// The project of a command task: the user's own folder, and how to build and run it.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::harness {

class Setting;

struct ProjectFile {
  Bytes contents;
  bool executable = false;
  bool is_output = false;  ///< A log or a report. This flag is not serialized.
};

struct Project {
  std::map<std::string, ProjectFile> files;  ///< Keyed by path within the folder.
  std::vector<std::string> editable;
  std::vector<std::string> build;  ///< Empty if there is no build step.
  std::vector<std::string> run;
  std::vector<std::string> reference;  ///< Runs in an unedited copy of the project.
  std::string kernels;            ///< A regex that each timed kernel of a candidate must match.
  std::vector<std::string> sees;  ///< Outside folders that its programs may read.
  int timeout_seconds = 300;      ///< Applies to the build and to each call.
};

Project read_project(const Setting& setting, const Path& task_folder);

/// Maps each file's path to its SHA-256.
using FileHashes = std::map<std::string, std::string>;

/// Hashes all of the project's files except logs and reports.
FileHashes hash_sources(const Project& project);

/// The fingerprint covers `files` and all of the project's commands.
std::string fingerprint_of(const Project& project, const FileHashes& files);

void to_json(nlohmann::json& json, const Project& value);
/// Throws InputError if a path leads out of the folder.
void from_json(const nlohmann::json& json, Project& value);

}  // namespace tuner::harness
