#include "harness/store/stored_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/yaml/setting.hpp"
#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "platform/installation.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// Each output file triples the number of fingerprints to try.
constexpr std::size_t most_outputs_tried = 7;

void drop_added_files(TaskFile& task, const Header& header) {
  if (!task.project || header.task_files.empty()) return;
  Project project = *task.project;
  const auto is_added = [&](const auto& file) {
    return !header.task_files.contains(file.first) &&
           std::ranges::count(project.editable, file.first) == 0;
  };
  std::erase_if(project.files, [&](const auto& file) {
    return task.folder_sha256.contains(file.first) && is_added(file);
  });
  std::erase_if(task.folder_sha256, is_added);
  task.project = std::make_shared<const Project>(std::move(project));
}

std::string describe_changes(const TaskFile& task, const Header& header) {
  if (header.task_files.empty()) return "its file, or one that it names, has changed";
  const FileHashes now = task.file_hashes();
  std::vector<std::string> changes;
  for (const auto& [name, hash] : header.task_files) {
    if (!now.contains(name)) changes.push_back(name + " is gone");
    if (now.contains(name) && now.at(name) != hash) changes.push_back(name + " has changed");
  }
  for (const auto& [name, hash] : now) {
    if (!header.task_files.contains(name)) changes.push_back(name + " is new");
  }
  if (changes.empty()) return "a setting in its file has changed";
  return clip(fmt::format("{}", fmt::join(changes, ", ")), 600);
}

/// Returns the task's file and, for a shipped task, its versions from earlier releases.
std::vector<Path> list_editions(const std::string& name) {
  const Path shipped = installation::shared("configs");
  std::vector files{absolute(find_config_file(name, shipped))};
  if (!equivalent(files.front().parent_path(), shipped)) return files;
  for (const Path& release : std::filesystem::directory_iterator(shipped / "earlier")) {
    const Path file = release / files.front().filename();
    if (exists(file)) files.push_back(file);
  }
  return files;
}

/// Matches a fingerprint from release 0.1, which left out `plugin.data` and included a project's
/// logs and pages.
std::optional<TaskFile> match_as_released(TaskFile task, const std::string& fingerprint) {
  if (!task.project) {
    task.folder_sha256.clear();
    return task.fingerprint() == fingerprint ? std::optional(task) : std::nullopt;
  }
  std::vector<std::pair<std::string, std::string>> outputs;
  for (const auto& [name, file] : task.project->files) {
    if (!task.folder_sha256.contains(name)) outputs.emplace_back(name, sha256(file.contents));
  }
  // When the campaign began, each output file had its current contents, was empty, or was absent.
  const auto ways =
      static_cast<std::size_t>(std::pow(3, std::min(outputs.size(), most_outputs_tried)));
  for (std::size_t way = 0; way < ways; ++way) {
    std::size_t digits = way;
    for (const auto& [name, hash] : outputs) {
      task.folder_sha256[name] = digits % 3 == 0 ? hash : sha256("");
      if (digits % 3 == 2) task.folder_sha256.erase(name);
      digits /= 3;
    }
    if (task.fingerprint() == fingerprint) return task;
  }
  return std::nullopt;
}

}  // namespace

TaskFile load_stored_task(const std::string& name, const Header& header) {
  std::string changes;
  for (const Path& file : list_editions(name)) {
    TaskFile task = load_task(file);
    drop_added_files(task, header);
    if (task.fingerprint() == header.task_fingerprint) return task;
    if (header.task_files.empty()) {
      if (auto released = match_as_released(task, header.task_fingerprint)) {
        return *std::move(released);
      }
    }
    if (changes.empty()) changes = describe_changes(task, header);
  }
  throw InputError(
      fmt::format("the task {} has changed since the campaign began: {}. Their figures cannot be "
                  "mixed: put it back, name the old task with --task, or start anew",
                  header.task, changes));
}

}  // namespace tuner::harness
