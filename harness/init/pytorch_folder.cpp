#include "harness/init/pytorch_folder.hpp"

#include <fmt/format.h>

#include "harness/init/new_task.hpp"
#include "harness/task/task_file.hpp"
#include "platform/json.hpp"

namespace tuner::harness {

PytorchFolder make_pytorch_folder(const Path& file) {
  const TaskFile task = load_task(file);
  PytorchFolder folder{task.name, {}};
  for (const SourceFile& source : task.pytorch->sources) folder.files[source.name] = source.text;
  std::vector<std::string> sizes;
  for (const auto& [name, size] : task.cases.front().shape.by_name) {
    sizes.push_back(fmt::format("{}: {}", name, size));
  }
  const std::string shapes =
      sizes.empty()
          ? "# shapes: give get_inputs keyword arguments, such as `rows=4096`, to list some.\n"
          : fmt::format("shapes:\n  - {{{}}}\n", fmt::join(sizes, ", "));
  // A JSON string is a YAML string too.
  folder.files[task_file_name] =
      fill_template("init/pytorch_task.yaml.in",
                    {{"name", dump(task.name)},
                     {"description", ""},
                     {"pytorch", "  file: " + dump(task.pytorch->sources.front().name)},
                     {"shapes", shapes}});
  return folder;
}

}  // namespace tuner::harness
