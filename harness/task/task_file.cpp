#include "harness/task/task_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/task/bundle.hpp"
#include "harness/task/folder_contents.hpp"
#include "harness/yaml/setting.hpp"
#include "platform/hash.hpp"
#include "platform/installation.hpp"
#include "platform/text.hpp"
#include "tracer/amd/isa/target.hpp"
#include "tracer/causes/cause.hpp"
#include "tracer/report/stalls.hpp"

namespace tuner::harness {
namespace {

/// The name is restricted because it becomes part of a folder's name.
std::string read_name(const Setting& setting) {
  std::string name = setting.text();
  if (name.size() > 100 || name.starts_with('.') ||
      name.find_first_of("/\n") != std::string::npos || printable(name) != name) {
    setting.fail("the name must be one short line, with no / and no leading dot");
  }
  return name;
}

DataType read_dtype(const Setting& setting) {
  using enum DataType;
  const std::map<std::string, DataType> spellings{
      {"bf16", bf16}, {"bfloat16", bf16}, {"fp16", fp16},    {"float16", fp16},
      {"half", fp16}, {"fp32", fp32},     {"float32", fp32}, {"float", fp32}};
  const auto found = spellings.find(lower_case(setting.text()));
  return found != spellings.end() ? found->second
                                  : spellings.at(setting.one_of({"bf16", "fp16", "fp32"}));
}

std::string read_architecture(const Setting& setting) {
  std::string name = lower_case(setting.text());
  if (name == any_amd_target || tracer::amd::find_target(name) != nullptr) return name;
  if (!name.starts_with("sm_") || !is_word(name) || name.find_first_of("0123456789") != 3) {
    setting.fail(
        fmt::format("architecture cannot be '{}'; write it like sm_90a, or for AMD, gfx942 or amd",
                    clip(name, 60)));
  }
  return name;
}

SourceFile read_source(const Setting& setting, const Path& task_folder) {
  const Path written = setting.text();
  std::error_code unreadable;
  for (const Path& folder : {task_folder, installation::shared("kernels")}) {
    if (!is_regular_file(folder / written, unreadable)) continue;
    if (!is_word(written.filename().string(), ".-")) {
      setting.fail("nvcc passes file names through a shell; use only letters, digits, _ . and -");
    }
    return {written.filename(), read_text_file(folder / written, source_limit_bytes)};
  }
  setting.fail(fmt::format("there is no file '{}'; give its path from this file's folder",
                           clip(written.string(), 200)));
}

void read_plugin(const Setting& plugin, const Path& task_folder, TaskFile& task) {
  plugin.allow_only({"sources", "libraries", "data"});
  if (const auto data = plugin.find("data")) {
    std::error_code absent;
    task.plugin_data = canonical(absolute(task_folder / data->text()), absent);
    if (!is_directory(task.plugin_data, absent)) {
      data->fail("there is no such folder; give its path from this file's folder");
    }
    task.folder_sha256 = hash_data(task.plugin_data);
  }
  for (const Setting& item : plugin.at("sources").items()) {
    SourceFile source = read_source(item, task_folder);
    if (std::ranges::count(task.plugin_sources, source.name, &SourceFile::name) != 0) {
      item.fail(fmt::format("two sources are named {}; rename one", source.name));
    }
    task.plugin_sources.push_back(std::move(source));
  }
  if (task.plugin_sources.empty()) plugin.fail("the plug-in needs at least one source file");
  if (const auto libraries = plugin.find("libraries")) {
    for (const Setting& item : libraries->items()) {
      task.libraries.push_back(item.one_of({"cudnn", "cublas"}));
    }
  }
}

void read_subject(const Setting& top, const Path& task_folder, TaskFile& task) {
  const auto project = top.find("project");
  if (!project) {
    task.seed = read_source(top.at("seed"), task_folder);
    read_plugin(top.at("plugin"), task_folder, task);
    return;
  }
  for (const char* key : {"seed", "plugin", "distributions", "reference_error_factor"}) {
    if (const auto needless = top.find(key)) {
      needless->fail(fmt::format("a task with a project takes no {}; remove it", key));
    }
  }
  if (task.vendor() == Vendor::amd) project->fail("a task with a project needs an NVIDIA GPU");
  task.project = std::make_shared<const Project>(read_project(*project, task_folder));
  task.folder_sha256 = hash_sources(*task.project);
  task.seed = {task.project->editable.front(), bundle_of(*task.project)};
  if (task.seed.text.size() > source_limit_bytes) {
    project->fail("the editable files are beyond the limit of 1 MiB");
  }
}

/// The kinds of phase, then the causes of findings.
std::vector<std::string> relievable_names() {
  std::vector<std::string> known = tracer::time_categories();
  for (const char* cause : names(tracer::Cause{})) {
    if (std::ranges::count(known, cause) == 0) known.emplace_back(cause);
  }
  return known;
}

agent::Knob read_knob(const Setting& setting) {
  agent::Knob knob{.name = setting.identifier(), .values = {}, .relieves = {}};
  setting.allow_only({"values", "default", "relieves"});
  for (const Setting& item : setting.at("values").items()) {
    if (std::ranges::count(knob.values, item.whole_value()) != 0) {
      item.fail("this value is repeated; remove it");
    }
    knob.values.push_back(item.whole_value());
  }
  if (knob.values.empty()) setting.fail(fmt::format("{} needs at least one value", knob.name));
  const auto chosen = setting.find("default");
  knob.default_value = chosen ? chosen->whole_value() : knob.values.front();
  if (chosen && std::ranges::count(knob.values, knob.default_value) == 0) {
    chosen->fail(fmt::format("the default of {} must be one of its values: {}", knob.name,
                             fmt::join(knob.values, ", ")));
  }
  if (const auto relieves = setting.find("relieves")) {
    for (const Setting& item : relieves->items()) {
      knob.relieves.push_back(item.one_of(relievable_names()));
    }
  }
  return knob;
}

std::string describe(const Case& each) {
  std::string text = agent::describe(each.shape.by_name);
  if (each.weight != 1) text += fmt::format(", with weight {}", each.weight);
  if (const auto percent = each.max_regression_percent) {
    text += fmt::format(", at most {}% slower than the seed", *percent);
  }
  return text;
}

}  // namespace

FileHashes hash_data(const Path& folder) {
  FileHashes hashes;
  for (std::filesystem::recursive_directory_iterator walk(folder); walk != end(walk); ++walk) {
    if (is_left_out(walk->path())) {
      walk.disable_recursion_pending();
    } else if (walk->is_regular_file() && !is_output(walk->path())) {
      hashes[walk->path().lexically_relative(folder)] = sha256_of_file(walk->path());
    }
  }
  return hashes;
}

TaskFile load_task(const std::string& name) {
  const Path file = find_config_file(name, installation::shared("configs"));
  const YamlNode tree = read_yaml(file);
  const Setting top(file, tree, "the task");
  top.require_version(1);
  top.allow_only({"version", "name", "description", "dtype", "architecture", "seed", "plugin",
                  "project", "constants", "shapes", "check_shapes", "hidden_shapes",
                  "distributions", "tolerance", "reference_error_factor", "timing", "knobs",
                  "iterations", "launch_timeout_seconds"});
  TaskFile task;
  task.file = absolute(file);
  task.name = read_name(top.at("name"));
  if (const auto description = top.find("description")) task.description = description->text();
  task.dtype = read_dtype(top.at("dtype"));
  if (const auto architecture = top.find("architecture")) {
    task.architecture = read_architecture(*architecture);
  }
  read_subject(top, absolute(file).parent_path(), task);
  Shapes shapes = read_shapes(top);
  task.cases = std::move(shapes.cases);
  task.hidden_shapes = std::move(shapes.hidden);
  task.method = read_method(top, task.cases.front().shape);
  if (task.project && task.method.load == Load::sustained) {
    top.at("timing").fail("a project's calls take turns between programs, so their load is rested");
  }
  task.tolerance = top.at("tolerance").positive_number();
  if (const auto knobs = top.find("knobs")) {
    for (const Setting& entry : knobs->entries()) task.knobs.push_back(read_knob(entry));
  }
  if (const auto count = top.find("iterations")) {
    task.iterations = static_cast<int>(count->whole_number(0, most_iterations));
  }
  if (const auto seconds = top.find("launch_timeout_seconds")) {
    task.launch_timeout_seconds = static_cast<int>(seconds->whole_number(1, 600));
  }
  return task;
}

agent::Candidate TaskFile::seed_candidate() const {
  agent::Candidate candidate{.source = seed.text, .knobs = {}};
  for (const agent::Knob& knob : knobs) candidate.knobs[knob.name] = knob.default_value;
  return candidate;
}

std::string TaskFile::fingerprint() const {
  std::vector<std::string> parts{name_of(dtype), architecture.value_or(""),
                                 fmt::format("{}", tolerance), seed.text,
                                 agent::describe(seed_candidate().knobs)};
  for (const SourceFile& source : plugin_sources) parts.push_back(source.text);
  parts.insert(parts.end(), libraries.begin(), libraries.end());
  for (const Case& each : cases) {
    parts.push_back(fmt::format("{} {}", describe(each), each.scored));
  }
  for (const HiddenShape& ranges : hidden_shapes) parts.push_back(describe(ranges));
  parts.push_back(describe(method));
  if (project) {
    parts.push_back(fingerprint_of(*project, folder_sha256));
  } else {
    for (const auto& [path, hash] : folder_sha256) parts.insert(parts.end(), {path, hash});
  }
  return hash_of_parts(parts);
}

FileHashes TaskFile::file_hashes() const {
  if (project) return folder_sha256;
  FileHashes hashes{{seed.name, sha256(seed.text)}};
  for (const SourceFile& source : plugin_sources) hashes[source.name] = sha256(source.text);
  for (const auto& [path, hash] : folder_sha256) hashes["plugin.data/" + path] = hash;
  return hashes;
}

PortableTask TaskFile::portable() const {
  return {name,      fingerprint(), architecture, plugin_sources,
          libraries, project,       plugin_data,  project ? FileHashes() : folder_sha256};
}

std::string describe(const TaskFile& task) {
  std::string text = fmt::format("name: {}\n", task.name);
  if (!task.description.empty()) text += fmt::format("description: {}\n", task.description);
  text += fmt::format("dtype: {}\narchitecture: {}\ntolerance: {}\n", name_of(task.dtype),
                      task.architecture.value_or("that of the GPU"), task.tolerance);
  for (const bool scored : {true, false}) {
    text += scored ? "shapes:\n" : "check_shapes:\n";
    for (const Case& each : task.cases) {
      if (each.scored == scored) text += fmt::format("  {}\n", describe(each));
    }
  }
  if (!task.hidden_shapes.empty()) {
    text += fmt::format("hidden_shapes: {}, of other sizes, drawn anew for each check\n",
                        task.hidden_shapes.size());
  }
  if (!task.project) return text + describe(task.method);
  return text + fmt::format("timing: {} L2, {}\neditable: {}\nrun: {}\n", name_of(task.method.l2),
                            name_of(task.method.load), fmt::join(task.project->editable, ", "),
                            fmt::join(task.project->run, " "));
}

}  // namespace tuner::harness
