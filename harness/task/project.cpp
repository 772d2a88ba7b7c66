#include "harness/task/project.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/task/folder_contents.hpp"
#include "harness/yaml/setting.hpp"
#include "platform/base64.hpp"
#include "platform/hash.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"
#include "tracer/instrument/kernel_pattern.hpp"

namespace tuner::harness {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t largest_project_bytes = std::size_t{64} << 20;
constexpr std::size_t most_files = 20'000;

Path find_folder(const Setting& setting, const Path& task_folder) {
  std::error_code unreadable;
  for (const Path& base : {task_folder, installation::shared("kernels")}) {
    if (is_directory(base / setting.text(), unreadable)) return base / setting.text();
  }
  setting.fail(fmt::format("there is no folder '{}'; give its path from this file's folder",
                           clip(setting.text(), 200)));
}

std::map<std::string, ProjectFile> read_files(const Setting& setting, const Path& folder) {
  std::map<std::string, ProjectFile> files;
  std::size_t bytes = 0;
  for (fs::recursive_directory_iterator walk(folder, fs::directory_options::skip_permission_denied);
       walk != fs::end(walk); ++walk) {
    if (is_left_out(walk->path())) {
      walk.disable_recursion_pending();
    } else if (walk->is_regular_file()) {
      bytes += walk->file_size();
      if (bytes > largest_project_bytes || files.size() == most_files) {
        setting.fail(fmt::format(
            "the project is beyond the limit of {} MiB in {} files; name a smaller folder, and put "
            "what it only reads under `sees`",
            largest_project_bytes >> 20, most_files));
      }
      files[walk->path().lexically_relative(folder)] = {
          read_file(walk->path()),
          (walk->status().permissions() & fs::perms::owner_exec) != fs::perms::none,
          is_output(walk->path())};
    }
  }
  return files;
}

/// A command is either a list of arguments or one line for a shell.
std::vector<std::string> read_command(const Setting& setting) {
  if (!setting.is_list()) return {"/bin/sh", "-c", setting.text()};
  std::vector<std::string> words;
  for (const Setting& word : setting.items()) words.push_back(word.text());
  if (words.empty()) setting.fail("the command is empty");
  return words;
}

std::string read_editable(const Setting& item, const Project& project) {
  std::string path = Path(item.text()).lexically_normal();
  if (std::ranges::count(project.editable, path) != 0) {
    item.fail("this file is repeated; remove it");
  }
  if (project.files.contains(path)) return path;
  std::vector<std::string> known;
  for (const auto& [name, file] : project.files) {
    if (known.size() < 30) known.push_back(name);
  }
  item.fail(fmt::format("the project has no file '{}'; {}", clip(path, 200), suggest(path, known)));
}

std::string read_seen_folder(const Setting& item, const Path& task_folder) {
  const std::string text = item.text();
  const Path path = text.starts_with("~/") ? Path(environment_variable("HOME")) / text.substr(2)
                                           : task_folder / text;
  return absolute(path).lexically_normal();
}

}  // namespace

Project read_project(const Setting& setting, const Path& task_folder) {
  setting.allow_only(
      {"folder", "editable", "build", "run", "reference", "kernels", "sees", "timeout_seconds"});
  Project project;
  project.files = read_files(setting.at("folder"), find_folder(setting.at("folder"), task_folder));
  for (const Setting& item : setting.at("editable").items()) {
    project.editable.push_back(read_editable(item, project));
  }
  if (project.editable.empty()) setting.at("editable").fail("name at least one editable file");
  if (const auto build = setting.find("build")) project.build = read_command(*build);
  project.run = read_command(setting.at("run"));
  const auto reference = setting.find("reference");
  project.reference = reference ? read_command(*reference) : project.run;
  if (const auto kernels = setting.find("kernels")) {
    project.kernels = kernels->text();
    try {
      tracer::KernelPattern(project.kernels).matches("");
    } catch (const InputError& error) {
      kernels->fail(error.what());
    }
  }
  if (const auto sees = setting.find("sees")) {
    for (const Setting& item : sees->items()) {
      project.sees.push_back(read_seen_folder(item, task_folder));
    }
  }
  if (const auto seconds = setting.find("timeout_seconds")) {
    project.timeout_seconds = static_cast<int>(seconds->whole_number(1, 24L * 3600));
  }
  return project;
}

FileHashes hash_sources(const Project& project) {
  FileHashes hashes;
  for (const auto& [path, file] : project.files) {
    if (!file.is_output || std::ranges::count(project.editable, path) != 0) {
      hashes[path] = sha256(file.contents);
    }
  }
  return hashes;
}

std::string fingerprint_of(const Project& project, const FileHashes& files) {
  std::vector<std::string> parts{
      dump({project.editable, project.build, project.run, project.reference, project.kernels})};
  for (const auto& [path, hash] : files) parts.insert(parts.end(), {path, hash});
  return hash_of_parts(parts);
}

void to_json(Json& json, const Project& value) {
  TUNER_WRITE(editable, build, run, reference, kernels, sees, timeout_seconds);
  for (const auto& [path, file] : value.files) {
    json["files"].push_back(
        {{"path", path}, {"base64", to_base64(file.contents)}, {"executable", file.executable}});
  }
}

void from_json(const Json& json, Project& value) {
  TUNER_READ(editable, build, run, reference, kernels, sees, timeout_seconds);
  for (const Json& file : json.at("files")) {
    const Path path = file.at("path").get<std::string>();
    if (path.is_absolute() || std::ranges::count(path, "..") != 0) {
      throw InputError(fmt::format("it holds the bad name {}", clip(path.string(), 100)));
    }
    value.files[path] = {from_base64(file.at("base64").get<std::string>()), file.at("executable")};
  }
  const auto is_there = [&](const std::string& path) { return value.files.contains(path); };
  if (value.run.empty() || value.reference.empty() || value.editable.empty() ||
      !std::ranges::all_of(value.editable, is_there)) {
    throw InputError("its project is not whole");
  }
}

}  // namespace tuner::harness
