#include "harness/task/task_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/task/bundle.hpp"
#include "harness/task/element_types.hpp"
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
      {"half", fp16}, {"float", fp32}, {"double", fp64}};
  const std::string written = lower_case(setting.text());
  if (spellings.contains(written)) return spellings.at(written);
  const auto* type = std::ranges::find(element_types, written, &ElementFacts::pytorch_name);
  return type != element_types.end() ? type->type : setting.named<DataType>();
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

Path find_source(const Setting& setting, const Path& task_folder) {
  const Path written = setting.text();
  std::error_code unreadable;
  for (const Path& folder : {task_folder, installation::shared("kernels")}) {
    if (is_regular_file(folder / written, unreadable)) return folder / written;
  }
  setting.fail(fmt::format("there is no file '{}'; give its path from this file's folder",
                           clip(written.string(), 200)));
}

SourceFile read_source(const Setting& setting, const Path& task_folder) {
  const Path file = find_source(setting, task_folder);
  if (!is_word(file.filename().string(), ".-")) {
    setting.fail("nvcc passes file names through a shell; use only letters, digits, _ . and -");
  }
  return {file.filename(), read_text_file(file, source_limit_bytes)};
}

void read_data(const Setting& owner, const Path& task_folder, TaskFile& task) {
  const auto data = owner.find("data");
  if (!data) return;
  std::error_code absent;
  task.plugin_data = canonical(absolute(task_folder / data->text()), absent);
  if (!is_directory(task.plugin_data, absent)) {
    data->fail("there is no such folder; give its path from this file's folder");
  }
  task.folder_sha256 = hash_data(task.plugin_data);
}

void read_plugin(const Setting& plugin, const Path& task_folder, TaskFile& task) {
  plugin.allow_only({"sources", "libraries", "data"});
  read_data(plugin, task_folder, task);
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

void read_cases(const Setting& top, TaskFile& task) {
  Shapes shapes = read_shapes(top);
  task.cases = std::move(shapes.cases);
  task.hidden_shapes = std::move(shapes.hidden);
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

/// The sizes that the task file leaves out are those of the Python file.
void add_pytorch(const Path& file, TaskFile& task) {
  if (task.cases.empty()) task.cases.emplace_back();
  std::vector<Shape> shapes;
  std::ranges::transform(task.cases, std::back_inserter(shapes), &Case::shape);
  task.pytorch =
      std::make_shared<const PytorchTask>(read_pytorch_task(file, shapes, task.plugin_data));
  for (std::size_t index = 0; Case& each : task.cases) {
    each.shape = task.pytorch->shapes.at(index);
    if (each.label.empty()) each.label = task.pytorch->label(index);
    ++index;
  }
  for (HiddenShape& ranges : task.hidden_shapes) {
    for (const auto& [name, size] : task.cases.front().shape.by_name) {
      ranges.try_emplace(name, Range{size, size});
    }
  }
  task.dtype = task.pytorch->main_type();
  if (task.tolerance == 0) task.tolerance = task.pytorch->usual_tolerance();
  if (!task.has_seed) task.seed = task.pytorch->placeholder_seed();
  task.method.distributions = {{.name = "own", .source = InputSource::generator},
                               {.name = "signed", .source = InputSource::generator_with_signs}};
}

std::vector<SourceFile> pytorch_sources_of(const TaskFile& task) {
  return task.pytorch ? task.pytorch->sources : std::vector<SourceFile>();
}

TaskFile load_python_task(const Path& file) {
  TaskFile task;
  task.file = absolute(file);
  task.name = printable(file.stem().string().substr(0, 100));
  task.has_seed = false;
  task.method.l2 = CacheState::automatic;
  add_pytorch(file, task);
  return task;
}

void read_settings(const Setting& top, TaskFile& task) {
  if (const auto knobs = top.find("knobs")) {
    for (const Setting& entry : knobs->entries()) task.knobs.push_back(read_knob(entry));
  }
  if (const auto count = top.find("iterations")) {
    task.iterations = static_cast<int>(count->whole_number(0, most_iterations));
  }
  if (const auto seconds = top.find("launch_timeout_seconds")) {
    task.launch_timeout_seconds = static_cast<int>(seconds->whole_number(1, 600));
  }
  if (const auto allows = top.find("allow_libraries")) {
    if (!allows->truth()) allows->fail("allow_libraries must be true or false");
    task.allows_libraries = allows->truth() == true;
  }
}

void reject_keys(const Setting& top, const char* kind, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto needless = top.find(key)) {
      needless->fail(fmt::format("a task with {} takes no {}; remove it", kind, key));
    }
  }
}

void read_pytorch(const Setting& top, const Path& task_folder, TaskFile& task) {
  const Setting pytorch = top.at("pytorch");
  reject_keys(top, "pytorch", {"plugin", "project", "dtype", "scalars", "distributions"});
  if (task.vendor() == Vendor::amd) pytorch.fail("a task with pytorch needs an NVIDIA GPU");
  pytorch.allow_only({"file", "data"});
  read_data(pytorch, task_folder, task);
  task.has_seed = top.find("seed").has_value();
  if (task.has_seed) task.seed = read_source(top.at("seed"), task_folder);
  if (top.find("shapes") || top.find("check_shapes") || top.find("hidden_shapes") ||
      top.find("constants")) {
    read_cases(top, task);
  }
  task.method = read_method(top, {});
  const auto timing = top.find("timing");
  if (!timing || !timing->find("l2")) task.method.l2 = CacheState::automatic;
  if (const auto tolerance = top.find("tolerance")) task.tolerance = tolerance->positive_number();
  add_pytorch(find_source(pytorch.at("file"), task_folder), task);
}

void read_project_task(const Setting& top, const Path& task_folder, TaskFile& task) {
  const Setting project = top.at("project");
  reject_keys(top, "a project", {"seed", "plugin", "scalars", "reference_error_factor"});
  if (task.vendor() == Vendor::amd) project.fail("a task with a project needs an NVIDIA GPU");
  task.project = std::make_shared<const Project>(read_project(project, task_folder));
  task.folder_sha256 = hash_sources(*task.project);
  task.seed = {task.project->editable.front(), bundle_of(*task.project)};
  if (task.seed.text.size() > source_limit_bytes) {
    project.fail("the editable files are beyond the limit of 1 MiB");
  }
}

}  // namespace

std::string describe(const Case& subject) {
  std::string text = agent::describe(subject.shape.by_name);
  for (const auto& [name, value] : subject.shape.reals) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  if (subject.weight != 1) text += fmt::format(", with weight {}", subject.weight);
  if (const auto percent = subject.max_regression_percent) {
    text += fmt::format(", at most {}% slower than the seed", *percent);
  }
  return text;
}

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
  const Path file = find_config_file(name, installation::shared("configs"), task_file_name);
  if (lower_case(file.extension().string()) == ".py") return load_python_task(file);
  const YamlNode tree = read_yaml(file);
  const Setting top(file, tree, "the task");
  if (const auto axes = top.find("axes")) {
    axes->fail("this is a suite's definition; make a task of it with `tuner init`");
  }
  top.require_version(1);
  top.allow_only({"version",
                  "name",
                  "description",
                  "dtype",
                  "architecture",
                  "seed",
                  "plugin",
                  "project",
                  "pytorch",
                  "constants",
                  "scalars",
                  "shapes",
                  "check_shapes",
                  "hidden_shapes",
                  "distributions",
                  "tolerance",
                  "reference_error_factor",
                  "timing",
                  "knobs",
                  "iterations",
                  "launch_timeout_seconds",
                  "allow_libraries"});
  TaskFile task;
  task.file = absolute(file);
  const Path folder = task.file.parent_path();
  task.name = read_name(top.at("name"));
  if (const auto description = top.find("description")) task.description = description->text();
  if (!top.find("pytorch")) task.dtype = read_dtype(top.at("dtype"));
  if (const auto architecture = top.find("architecture")) {
    task.architecture = read_architecture(*architecture);
  }
  if (top.find("pytorch")) {
    read_settings(top, task);
    read_pytorch(top, folder, task);
    return task;
  }
  if (top.find("project")) {
    read_project_task(top, folder, task);
  } else {
    task.seed = read_source(top.at("seed"), folder);
    read_plugin(top.at("plugin"), folder, task);
  }
  read_cases(top, task);
  task.method = read_method(top, task.cases.front().shape);
  task.tolerance = top.at("tolerance").positive_number();
  read_settings(top, task);
  return task;
}

Language TaskFile::language_of(const std::string& source) const {
  if (project) return Language::project;
  return !has_seed && source.ends_with(seed.text) ? Language::reference : language_of_file(source);
}

Method TaskFile::method_for_jobs() const {
  if (!project) return method;
  Method own = method;
  own.reference_error_factor = 0;
  if (describe(Method{own.distributions}) == describe(Method())) own.distributions.resize(1);
  return own;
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
  if (allows_libraries) parts.emplace_back("allow_libraries");
  for (const SourceFile& source : pytorch_sources_of(*this)) parts.push_back(source.text);
  if (project) {
    parts.push_back(fingerprint_of(*project, folder_sha256));
  } else {
    for (const auto& [path, hash] : folder_sha256) parts.insert(parts.end(), {path, hash});
  }
  return hash_of_parts(parts);
}

FileHashes TaskFile::file_hashes() const {
  if (project) return folder_sha256;
  FileHashes hashes;
  if (has_seed) hashes[seed.name] = sha256(seed.text);
  for (const SourceFile& source : pytorch_sources_of(*this)) {
    hashes[source.name] = sha256(source.text);
  }
  for (const SourceFile& source : plugin_sources) hashes[source.name] = sha256(source.text);
  for (const auto& [path, hash] : folder_sha256) hashes["plugin.data/" + path] = hash;
  return hashes;
}

PortableTask TaskFile::portable() const {
  return {name,
          fingerprint(),
          architecture,
          plugin_sources,
          libraries,
          project,
          plugin_data,
          project ? FileHashes() : folder_sha256,
          pytorch_sources_of(*this)};
}

}  // namespace tuner::harness
