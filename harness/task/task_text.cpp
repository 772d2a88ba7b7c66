#include "harness/task/task_text.hpp"

#include <fmt/format.h>

#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr std::size_t longest_quote_bytes = 20'000;

std::string describe_pytorch(const TaskFile& task) {
  const PytorchTask& pytorch = *task.pytorch;
  std::string text =
      fmt::format("pytorch: {} in {}{}\n", pytorch.function, pytorch.sources.front().name,
                  pytorch.has_dropout ? ", with its dropout turned off" : "");
  for (std::size_t index = 0; index < task.cases.size(); ++index) {
    if (!task.cases[index].scored) continue;
    text += fmt::format("tensors of {}:\n{}", task.cases[index].label,
                        describe_tensors(pytorch, index));
  }
  return text + fmt::format("allow_libraries: {}\n", task.allows_libraries);
}

}  // namespace

std::string describe(const TaskFile& task) {
  std::string text = fmt::format("name: {}\n", task.name);
  if (!task.description.empty()) text += fmt::format("description: {}\n", task.description);
  text += fmt::format("dtype: {}\narchitecture: {}\ntolerance: {}\n", name_of(task.dtype),
                      task.architecture.value_or("that of the GPU"), task.tolerance);
  for (const bool scored : {true, false}) {
    text += scored ? "shapes:\n" : "check_shapes:\n";
    for (const Case& each : task.cases) {
      if (each.scored != scored) continue;
      text += fmt::format("  {}\n", each.shape.by_name.empty() ? each.label : describe(each));
    }
  }
  if (!task.hidden_shapes.empty()) {
    text += fmt::format("hidden_shapes: {}, of other sizes, drawn anew for each check\n",
                        task.hidden_shapes.size());
  }
  if (task.pytorch) text += describe_pytorch(task);
  text += describe(task.method_for_jobs());
  if (!task.project) return text;
  return text + fmt::format("editable: {}\nrun: {}\n", fmt::join(task.project->editable, ", "),
                            fmt::join(task.project->run, " "));
}

std::string quote_definition(const TaskFile& task) {
  if (!task.pytorch) return "";
  std::string text;
  for (const SourceFile& source : task.pytorch->sources) {
    text += fmt::format("\n{}:\n```python\n{}\n```\n", source.name,
                        clip(trim(source.text), longest_quote_bytes));
  }
  return text;
}

}  // namespace tuner::harness
