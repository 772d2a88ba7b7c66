#include "harness/suite/suite_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/task/source_file.hpp"
#include "platform/json.hpp"
#include "platform/stored_json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskWeight, calls, least_microseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SuiteTask, name, file, weight, iterations, is_in_round, ended,
                                   problem, offered_iteration)
// NOLINTNEXTLINE(misc-use-internal-linkage): nlohmann::json finds these by ADL.
TUNER_VERSIONED_JSON(SuiteFile, "suite", 1, command, started, agent, tracer, executor, budget,
                     tasks, seconds, stopped)

namespace {

constexpr std::size_t most_suite_tasks = 1000;

bool has_extension(const Path& file, std::string_view extension) {
  return lower_case(file.extension().string()) == extension;
}

/// A Python file is no task if it gives no inputs, and another imports it.
void drop_helpers(std::map<std::string, Path>& files) {
  std::map<std::string, std::string> texts;
  for (const auto& [name, file] : files) {
    std::error_code unreadable;
    if (has_extension(file, ".py") && file_size(file, unreadable) <= source_limit_bytes) {
      texts[name] = read_file(file);
    }
  }
  for (const auto& entry : texts) {
    const auto is_importer = [&](const auto& other) {
      return other.second.find("import " + entry.first) != std::string::npos ||
             other.second.find("from " + entry.first + " import") != std::string::npos;
    };
    const bool gives_inputs = entry.second.find("get_inputs") != std::string::npos ||
                              entry.second.find("example_inputs") != std::string::npos;
    if (!gives_inputs && std::ranges::any_of(texts, is_importer)) files.erase(entry.first);
  }
}

}  // namespace

Path campaign_folder(const Path& suite, const SuiteTask& task) {
  return suite / campaigns_folder / task.name;
}

bool holds_suite(const Path& folder) { return is_there(folder / suite_file_name); }

SuiteFile read_suite(const Path& folder) {
  const Path file = folder / suite_file_name;
  auto suite = read_stored_json<SuiteFile>(file);
  for (const SuiteTask& task : suite.tasks) {
    if (task.name.empty() || task.name.starts_with('.') || Path(task.name).has_parent_path()) {
      throw InputError(file.string() + ": damaged: a task's name is no folder's name");
    }
  }
  return suite;
}

void write_suite(const Path& folder, SuiteFile suite) {
  suite.agent = agent_to_store(suite.agent);
  write_file(folder / suite_file_name, dump(suite, 2) + '\n');
}

std::vector<SuiteTask> list_tasks(const Path& folder) {
  std::map<std::string, Path> files;
  for (const Path& entry : std::set<Path>(std::filesystem::directory_iterator(folder), {})) {
    const std::string name = entry.filename();
    if (name.starts_with('.') || name.starts_with('_')) continue;
    if (is_there(entry / task_file_name)) {
      files[name] = entry / task_file_name;
    } else if (has_extension(entry, ".yaml") || has_extension(entry, ".yml")) {
      files[entry.stem()] = entry;
    } else if (has_extension(entry, ".py")) {
      files.try_emplace(entry.stem(), entry);
    }
  }
  drop_helpers(files);
  if (files.empty() || files.size() > most_suite_tasks) {
    throw InputError(fmt::format(
        "{}: a suite has from 1 to {} tasks: .py files, .yaml files, or folders with a task.yaml",
        folder.string(), most_suite_tasks));
  }
  std::vector<SuiteTask> tasks;
  tasks.reserve(files.size());
  for (const auto& [name, file] : files) tasks.push_back({name, absolute(file).lexically_normal()});
  return tasks;
}

}  // namespace tuner::harness
