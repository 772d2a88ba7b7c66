#include "harness/config/study_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/task/task_file.hpp"
#include "harness/yaml/setting.hpp"
#include "platform/enum_names.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"

namespace tuner::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arm, name, tracer)

namespace {

// All runs execute at once, and each needs a few threads and open files.
constexpr std::size_t most_arms = 8;
constexpr int most_repeats = 30;
constexpr std::size_t most_parts = 200;
constexpr int pilot_repeats = 3;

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

std::string find_task_file(const Setting& setting, const Path& file) {
  return task_to_store(find_named_file(setting, file, installation::shared("configs")));
}

/// `tuner init` calls every task's file task.yaml, so there the folder has the name.
std::string short_name_of(const Path& task_file) {
  const std::string folder = task_file.lexically_normal().parent_path().filename();
  return task_file.filename() == task_file_name && !folder.empty() ? folder
                                                                   : task_file.stem().string();
}

SeriesFile::Kind read_kind(const Setting& top, bool is_pilot) {
  const auto steps = top.find("single_steps");
  if (!steps || steps->truth() == false) {
    return is_pilot ? SeriesFile::Kind::pilot : SeriesFile::Kind::whole_runs;
  }
  if (!steps->truth()) steps->fail("single_steps must be true or false");
  if (is_pilot) steps->fail("single steps have no targets, and so no pilot");
  if (!top.find("tasks")) steps->fail("single steps need a list of `tasks`");
  if (const auto budget = top.find("budget")) {
    budget->fail("a single step is one iteration; remove this");
  }
  return SeriesFile::Kind::single_steps;
}

/// Reads all but the task and the targets.
StudyFile read_shared_settings(const Setting& top, const Path& file, AgentChoice agent,
                               SeriesFile::Kind kind) {
  using enum SeriesFile::Kind;
  StudyFile study;
  study.name = read_name(top.at("name"));
  study.arms = read_arms(top.at("arms"));
  const bool has_usual_repeats = kind == pilot || (kind == single_steps && !top.find("repeats"));
  study.repeats = kind == pilot ? pilot_repeats : 1;
  if (!has_usual_repeats) {
    // Several tasks are reported as ratios, whose intervals need a spread.
    const int fewest = kind == whole_runs && top.find("tasks") ? 2 : 1;
    study.repeats = static_cast<int>(top.at("repeats").whole_number(fewest, most_repeats));
  }
  study.budget = kind == single_steps ? Budget{.iterations = 1, .sweep_points = 0}
                                      : read_budget(top.at("budget"));
  const auto is_control = [](const Arm& arm) {
    return arm.tracer.kind == TracerChoice::Kind::none;
  };
  if (kind == pilot && std::ranges::none_of(study.arms, is_control)) {
    top.at("arms").fail("a pilot needs an arm with `tracer: none`");
  }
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

/// `item` is an entry of `tasks`, or the whole file.
SeriesPart read_part(const Setting& item, const Setting& top, const Path& file,
                     const StudyFile& shared, SeriesFile::Kind kind, std::size_t number) {
  SeriesPart part{"", shared};
  StudyFile& study = part.study;
  study.task_file = find_task_file(item.at("task"), file);
  if (const auto kernel = item.find("kernel")) {
    study.kernel_file = absolute(file.parent_path() / kernel->text()).lexically_normal();
    if (!is_there(study.kernel_file)) kernel->fail("there is no such file beside this one");
  }
  // A relayed model sees its folder's name, and a kernel file's name may give its fault away.
  part.name = short_name_of(study.task_file);
  if (!study.kernel_file.empty()) part.name += fmt::format("-{}", number);
  if (const auto name = item.find("name")) part.name = read_name(*name);
  study.name = part.name;
  if (kind == SeriesFile::Kind::whole_runs) {
    read_targets(item.find("targets") || !top.find("targets") ? item : top, study);
    return part;
  }
  if (kind == SeriesFile::Kind::single_steps) part.best = item.at("best").positive_number();
  study.main_target = kind == SeriesFile::Kind::single_steps ? part.best : 1;
  study.targets = {study.main_target};
  return part;
}

std::vector<SeriesPart> read_parts(const Setting& top, const Path& file, const StudyFile& shared,
                                   SeriesFile::Kind kind) {
  const auto list = top.find("tasks");
  if (!list) return {read_part(top, top, file, shared, kind, 1)};
  if (const auto task = top.find("task")) task->fail("a study has either `task` or `tasks`");
  std::vector<SeriesPart> parts;
  for (const Setting& item : list->items()) {
    item.allow_only({"name", "task", "kernel", "targets", "main_target", "best"});
    SeriesPart part = read_part(item, top, file, shared, kind, parts.size() + 1);
    if (std::ranges::count(parts, part.name, &SeriesPart::name) != 0) {
      item.fail(fmt::format("two entries are called {}; give one another `name`", part.name));
    }
    parts.push_back(std::move(part));
  }
  if (parts.empty() || parts.size() > most_parts) {
    list->fail(fmt::format("a study has from 1 to {} tasks", most_parts));
  }
  return parts;
}

}  // namespace

void to_json(Json& json, const StudyFile& value) {
  TUNER_WRITE(name, task_file, agent, scripted, arms, repeats, budget, targets, main_target,
              kernel_file)
}

void from_json(const Json& json, StudyFile& value) {
  TUNER_READ(name, task_file, agent, scripted, arms, repeats, budget, targets, main_target);
  TUNER_READ_IF_THERE(kernel_file);
}

std::variant<StudyFile, SeriesFile> load_study(const std::string& name, AgentChoice agent,
                                               std::optional<double> pilot_effect) {
  const Path file = find_config_file(name, installation::shared("configs/studies"));
  const YamlNode tree = read_yaml(file);
  const Setting top(file, tree, "the study");
  top.require_version(1);
  top.allow_only({"version", "name", "task", "tasks", "agent", "model", "scripted", "arms",
                  "repeats", "budget", "targets", "main_target", "single_steps"});
  const SeriesFile::Kind kind = read_kind(top, pilot_effect.has_value());
  const StudyFile shared = read_shared_settings(top, file, std::move(agent), kind);
  std::vector<SeriesPart> parts = read_parts(top, file, shared, kind);
  if (top.find("tasks") || pilot_effect) {
    return SeriesFile{shared.name, kind, pilot_effect.value_or(0), std::move(parts)};
  }
  parts.front().study.name = shared.name;
  return parts.front().study;
}

}  // namespace tuner::harness
