// What makes a command task: the user's own folder, and how to build and run it.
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
  bool is_output = false;  ///< A log or a report. Known only where the folder was read.
};

struct Project {
  std::map<std::string, ProjectFile> files;  ///< By their paths in the folder.
  std::vector<std::string> editable;
  std::vector<std::string> build;  ///< Empty for none.
  std::vector<std::string> run;
  std::vector<std::string> reference;  ///< Run in the project as the user has it.
  std::string kernels;            ///< A regex that each timed kernel of a candidate must match.
  std::vector<std::string> sees;  ///< Folders outside that its programs may read.
  int timeout_seconds = 300;      ///< For the build, and for each call.
};

Project read_project(const Setting& setting, const Path& task_folder);

/// SHA-256 by a file's path.
using FileHashes = std::map<std::string, std::string>;

/// Of all files but its logs and reports.
FileHashes hash_sources(const Project& project);

/// Covers those files and every command.
std::string fingerprint_of(const Project& project, const FileHashes& files);

void to_json(nlohmann::json& json, const Project& value);
/// Throws InputError if a path leads out of the folder.
void from_json(const nlohmann::json& json, Project& value);

}  // namespace tuner::harness
