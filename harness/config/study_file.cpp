#include "harness/config/study_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/task/task_file.hpp"
#include "harness/yaml/setting.hpp"
#include "platform/enum_names.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"

namespace tuner::harness {
namespace {

// All runs execute at once, and each needs a few threads and open files.
constexpr std::size_t most_arms = 8;
constexpr int most_repeats = 30;

/// The name becomes a folder's name, so its characters are restricted.
std::string read_name(const Setting& setting) {
  std::string name = setting.text();
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (name.size() > 40 || name.starts_with('-') || !std::ranges::all_of(name, is_plain)) {
    setting.fail("a name has up to 40 letters, digits, _ and -, and does not begin with -");
  }
  return name;
}

/// Looks beside the study file first, and then among the shipped files.
std::string find_named_file(const Setting& setting, const Path& study, const Path& shipped) {
  const std::string name = setting.text();
  std::error_code absent;
  for (const Path& folder : {study.parent_path(), shipped}) {
    for (const Path& file : {folder / name, folder / (name + ".yaml")}) {
      if (is_regular_file(file, absent) && !equivalent(file, study)) return absolute(file);
    }
  }
  setting.fail(fmt::format("there is no file {} beside this one, and no shipped one", name));
}

Arm read_arm(const Setting& setting) {
  using Kind = TracerChoice::Kind;
  setting.allow_only({"tracer", "name", "command"});
  const auto kinds = names(Kind{});
  Arm arm{setting.at("tracer").one_of({kinds.begin(), kinds.end()}), {}};
  arm.tracer.kind = from_name<Kind>(arm.name).value_or(Kind::none);
  if (const auto name = setting.find("name")) arm.name = read_name(*name);
  if (arm.tracer.kind != Kind::command) {
    if (const auto words = setting.find("command")) words->fail("this needs `tracer: command`");
    return arm;
  }
  const Setting words = setting.at("command");
  for (const Setting& word : words.items()) arm.tracer.command.push_back(word.text());
  if (arm.tracer.command.empty()) words.fail("the command is empty");
  return arm;
}

std::vector<Arm> read_arms(const Setting& list) {
  std::vector<Arm> arms;
  for (const Setting& item : list.items()) {
    Arm arm = read_arm(item);
    if (std::ranges::count(arms, arm.name, &Arm::name) != 0) {
      item.fail(fmt::format("two arms are called {}; give one another `name`", arm.name));
    }
    arms.push_back(std::move(arm));
  }
  if (arms.empty() || arms.size() > most_arms) {
    list.fail(fmt::format("a study has from 1 to {} arms", most_arms));
  }
  return arms;
}

Budget read_budget(const Setting& setting) {
  if (const auto hours = setting.find("hours")) {
    hours->fail("runs wait for each other, so a study has no budget of hours");
  }
  setting.allow_only({"iterations", "sweep_points", "tokens", "dollars", "gpu_minutes"});
  Budget budget =
      Budget::usual(static_cast<int>(setting.at("iterations").whole_number(1, most_iterations)));
  if (const auto points = setting.find("sweep_points")) {
    budget.sweep_points = static_cast<int>(points->whole_number(0, 10'000'000));
  }
  if (const auto tokens = setting.find("tokens")) {
    budget.tokens = tokens->whole_number(1, 100'000'000'000);
  }
  if (const auto dollars = setting.find("dollars")) budget.dollars = dollars->positive_amount();
  if (const auto time = setting.find("gpu_minutes")) budget.gpu_minutes = time->positive_amount();
  return budget;
}

void read_targets(const Setting& top, StudyFile& study) {
  std::vector<double>& targets = study.targets;
  for (const Setting& item : top.at("targets").decimal_items()) {
    if (std::ranges::count(targets, item.positive_number()) != 0) {
      item.fail("this target is repeated; remove it");
    }
    targets.push_back(item.positive_number());
  }
  if (targets.empty()) top.at("targets").fail("a study needs a target, such as [1.0]");
  std::ranges::sort(targets);
  const auto chosen = top.find("main_target");
  study.main_target = chosen ? chosen->positive_number() : targets.front();
  if (chosen && std::ranges::count(targets, study.main_target) == 0) {
    chosen->fail(fmt::format("main_target must be one of {}", fmt::join(targets, ", ")));
  }
}

}  // namespace

StudyFile load_study(const std::string& name, AgentChoice agent) {
  const Path file = find_config_file(name, installation::shared("configs/studies"));
  const YamlNode tree = read_yaml(file);
  const Setting top(file, tree, "the study");
  top.require_version(1);
  top.allow_only({"version", "name", "task", "agent", "model", "scripted", "arms", "repeats",
                  "budget", "targets", "main_target"});
  StudyFile study;
  study.name = read_name(top.at("name"));
  study.task_file =
      task_to_store(find_named_file(top.at("task"), file, installation::shared("configs")));
  study.arms = read_arms(top.at("arms"));
  study.repeats = static_cast<int>(top.at("repeats").whole_number(1, most_repeats));
  study.budget = read_budget(top.at("budget"));
  read_targets(top, study);
  if (const auto scripted = top.find("scripted")) {
    if (!scripted->truth()) scripted->fail("scripted must be true or false");
    study.scripted = scripted->truth() == true;
  }
  if (!agent.file) {
    agent.file = find_named_file(top.at("agent"), file, installation::shared("configs/agents"));
  }
  if (const auto model = top.find("model"); model && !agent.model) agent.model = model->text();
  study.agent = choose_agent(agent);
  fit_to_budget(study.agent, study.budget);
  return study;
}

}  // namespace tuner::harness
