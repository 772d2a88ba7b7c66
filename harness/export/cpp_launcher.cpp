#include "harness/export/cpp_launcher.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/export/tested_shapes.hpp"
#include "platform/installation.hpp"
#include "platform/text.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::harness {
namespace {

std::string initialiser(const agent::KnobValues& values) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : values) {
    pairs.push_back(fmt::format(R"({{"{}", {}}})", name, value));
  }
  return fmt::format("{{{{{}}}}}", fmt::join(pairs, ", "));
}

std::string initialiser(const Shape& shape) {
  std::string text = initialiser(shape.by_name);
  if (shape.reals.empty()) return text;
  text.back() = ',';
  text += " {";
  for (const auto& [name, value] : shape.reals) {
    text += fmt::format(R"({{"{}", {:.17e}}}, )", name, value);
  }
  return text + "}}";
}

/// Skips kernels with mangled names unless a plan launches them, since they may not be linkable.
std::set<std::string> kernels_of(const BuiltCandidate& candidate) {
  std::set<std::string> names;
  const tracer::nvidia::Cubin cubin(candidate.cubin);
  for (const tracer::nvidia::Kernel& kernel : cubin.kernels()) {
    if (!kernel.name.starts_with("_Z")) names.insert(kernel.name);
  }
  for (const Plan& plan : candidate.plans) {
    for (const Launch& launch : plan.launches) names.insert(launch.kernel);
  }
  return names;
}

void describe_test(const TaskFile& task, Fields& fields) {
  for (const Case& each : task.cases) {
    fields["shape_list"] += fmt::format("    {},\n", initialiser(each.shape));
  }
  const Distribution& timed = task.method.timed();
  const auto literal = [](std::string name) {
    std::erase_if(name,
                  [](char letter) { return letter < ' ' || letter == '"' || letter == '\\'; });
    return '"' + name + '"';
  };
  const auto entry = [&](const std::string& tensor, const Spread& spread) {
    const Rise rise = spread.rise.value_or(Rise());
    std::string along;
    for (const std::string& size : rise.along) along += fmt::format(R"("{}", )", size);
    return fmt::format("    {{{}, {{{}, {}, {}, {}, {{{}}}, {}}}}},\n", literal(tensor),
                       spread.uniform, spread.offset, spread.scale, rise.by, along,
                       literal(spread.correlated_with));
  };
  fields["spreads"] = entry("", timed.usual);
  for (const auto& [tensor, spread] : timed.by_tensor) fields["spreads"] += entry(tensor, spread);
  fields.insert({{"distribution", timed.name},
                 {"dtype", task.dtype == DataType::boolean ? "boolean" : name_of(task.dtype)},
                 {"tolerance", fmt::format("{}", task.tolerance)}});
}

void add_oracle(const TaskFile& task, FileSet& files, Fields& fields) {
  fields["oracle_sources"] = "";
  for (const SourceFile& source : oracle_sources(task)) {
    files["oracle/" + source.name] = source.text;
    if (is_compiled(source)) fields["oracle_sources"] += " oracle/" + source.name;
  }
}

}  // namespace

FileSet cpp_launcher_files(const TaskFile& task, const Gpu& gpu, const BuiltCandidate& winner,
                           const std::string& tested, Fields fields) {
  const std::string architecture = target_architecture(task.portable(), gpu);
  fields.insert({{"first_shape", initialiser(task.cases.front().shape.by_name)},
                 {"tested", tested},
                 {"architecture", architecture.substr(3)},
                 {"source", winner.source},
                 {"knobs", initialiser(winner.knobs)},
                 {"knob_macros", ""}});
  for (const auto& [name, value] : winner.knobs) {
    fields["knob_macros"] += fmt::format("#define {} {}\n", name, value);
  }
  for (const std::string& name : kernels_of(winner)) {
    fields["kernel_declarations"] += fmt::format("extern \"C\" void {}();\n", name);
    fields["kernel_table"] += fmt::format("    {{\"{0}\", &::{0}}},\n", name);
  }
  describe_test(task, fields);
  FileSet files;
  add_oracle(task, files, fields);
  fields["build_command"] = std::string(trim(fill_template("export/command.in", fields)));
  for (const std::string name : {"README.md", "Makefile", "kernel.cu", "launcher.hpp",
                                 "launcher.cu", "tested.inc", "test.cu"}) {
    files[name] = fill_template("export/" + name + ".in", fields);
  }
  files["requirements.hpp"] = read_file(installation::shared("templates/export/requirements.hpp"));
  for (const Path& header :
       std::filesystem::directory_iterator(installation::shared("sdk/tuner/v1"))) {
    const std::string name = header.filename();
    if (name != "planner.hpp" && name != "hip.hpp" && !name.starts_with("launch")) {
      files["tuner/v1" / header.filename()] = read_file(header);
    }
  }
  return files;
}

}  // namespace tuner::harness
