#include "harness/config/executor_file.hpp"

#include <algorithm>

#include "harness/yaml/setting.hpp"
#include "platform/enum_names.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using ExecutorKind = ExecutorSettings::Kind;

std::vector<std::string> read_words(const std::optional<Setting>& list) {
  std::vector<std::string> words;
  for (const Setting& item : list ? list->items() : std::vector<Setting>()) {
    words.push_back(item.text());
  }
  return words;
}

ExecutorSettings read_executor(const Path& file) {
  const YamlNode tree = read_yaml(file);
  const Setting top(file, tree, "the executor");
  top.require_version(1);
  ExecutorSettings settings;
  settings.kind =
      from_name<ExecutorKind>(top.at("kind").one_of({"local", "ssh", "slurm", "command"}))
          .value_or(ExecutorKind::local);
  std::vector<std::string> keys{"version", "kind", "gpus"};
  if (settings.kind == ExecutorKind::local) {
    keys.emplace_back("jobs_per_gpu");
  } else {
    keys.insert(keys.end(), {"command", "attempts", "pause_seconds", "timeout_seconds"});
  }
  if (settings.kind == ExecutorKind::ssh || settings.kind == ExecutorKind::slurm) {
    keys.emplace_back("options");
  }
  if (settings.kind == ExecutorKind::ssh) keys.emplace_back("hosts");
  top.allow_only(keys);
  settings.options = read_words(top.find("options"));
  settings.command =
      read_words(settings.kind == ExecutorKind::command ? top.at("command") : top.find("command"));
  if (settings.kind == ExecutorKind::ssh) settings.hosts = read_words(top.at("hosts"));
  if (settings.kind == ExecutorKind::command) {
    if (settings.command.empty()) top.at("command").fail("the command is empty");
    // The path is made absolute, since a campaign may be resumed from any folder.
    if (Path(settings.command.front()).has_parent_path()) {
      settings.command.front() = absolute(file.parent_path() / settings.command.front());
    }
  }
  if (const auto gpus = top.find("gpus")) {
    settings.gpus = static_cast<int>(gpus->whole_number(1, 256));
  }
  if (const auto jobs = top.find("jobs_per_gpu")) {
    settings.jobs_per_gpu = static_cast<std::size_t>(jobs->whole_number(1, 64));
  }
  if (const auto count = top.find("attempts")) {
    settings.attempts = static_cast<int>(count->whole_number(1, 1000));
  }
  if (const auto pause = top.find("pause_seconds")) settings.pause_seconds = pause->seconds();
  if (const auto timeout = top.find("timeout_seconds")) {
    settings.timeout_seconds = timeout->seconds();
  }
  return settings;
}

}  // namespace

ExecutorSettings choose_executor(const std::string& choice) {
  ExecutorSettings settings;
  if (choice.starts_with("ssh:")) {
    settings.kind = ExecutorKind::ssh;
    for (const std::string_view host : split(std::string_view(choice).substr(4), ",")) {
      settings.hosts.emplace_back(trim(host));
    }
  } else if (const auto kind = from_name<ExecutorKind>(choice);
             kind && *kind != ExecutorKind::command) {
    settings.kind = *kind;
  } else if (choice.find_first_of("./") == std::string::npos && !exists(Path(choice + ".yaml"))) {
    throw InputError(
        "--executor: there is no executor " + clip(choice, 60) + "; " +
        suggest(choice, {"local", "replay", "spool", "slurm", "ssh:HOST", "FILE.yaml"}));
  } else {
    settings = read_executor(find_config_file(choice, installation::shared("configs/executors")));
  }
  const auto is_no_host = [](const std::string& host) {
    return host.empty() || host.starts_with('-');
  };
  if (settings.kind == ExecutorKind::ssh &&
      (settings.hosts.empty() || std::ranges::any_of(settings.hosts, is_no_host))) {
    throw InputError(
        "the executor ssh needs its hosts; write --executor ssh:HOST,HOST, or name a file");
  }
  return settings;
}

}  // namespace tuner::harness
