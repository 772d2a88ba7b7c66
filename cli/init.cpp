#include <fmt/core.h>

#include "cli/commands.hpp"
#include "harness/scaffold/new_task.hpp"
#include "platform/json.hpp"
#include "platform/shell.hpp"

namespace tuner::cli {

using namespace harness;

ExitCode init(const InitOptions& options, const Console& console) {
  const UserKernel kernel = read_user_kernel(options.file, options.kernel);
  const FileSet files = make_task(
      kernel, from_name<ReferenceKind>(options.reference).value_or(ReferenceKind::original));
  const Path folder = options.out.value_or(kernel.name + "_task");
  write_new_files(folder, files);

  const std::string task = folder / new_task_file;
  Json document{{"kernel", kernel.name}, {"folder", folder.string()}, {"task", task}};
  for (const auto& [name, contents] : files) document["files"].push_back(name);
  console.result(
      fmt::format("{0} is a task for {1}. Its sizes and its launch are guesses: read the "
                  "lines marked CHECK. Then:\n  tuner judge {2} {3}\n  tuner run {2}\n",
                  task, kernel.name, shell_word(task), shell_word((folder / "seed.cu").string())),
      document);
  return ExitCode::done;
}

}  // namespace tuner::cli
