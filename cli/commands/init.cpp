#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "harness/init/captured_task.hpp"
#include "harness/init/declared_pointers.hpp"
#include "harness/init/definition_folder.hpp"
#include "harness/init/new_task.hpp"
#include "platform/json.hpp"
#include "platform/process/shell.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/text.hpp"
#include "tracer/model/kernel_name.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

struct NewTask {
  std::string kernel;
  FileSet files;
  std::string advice;
};

NewTask from_source(const InitOptions& options) {
  if (options.source) throw InputError("--source goes with a capture, and this is none");
  const UserKernel kernel = read_user_kernel(options.file, options.kernel);
  return {kernel.name(),
          make_task(kernel,
                    from_name<ReferenceKind>(options.reference).value_or(ReferenceKind::original)),
          "Its tensors and their sizes are guesses"};
}

NewTask from_capture(const InitOptions& options) {
  if (options.reference != name_of(ReferenceKind::original)) {
    throw InputError("a capture is its own reference; leave --reference out");
  }
  if (options.kernel && !options.source) {
    throw InputError("a capture has one kernel; --kernel chooses one in the file of --source");
  }
  const tracer::CaptureFolder folder(options.file);
  std::optional<UserKernel> source;
  if (options.source) {
    source = read_user_kernel(*options.source, options.kernel,
                              tracer::demangled(folder.capture().kernel));
  }
  CapturedTask task = make_task(folder, source);
  std::string advice = source ? "Its tensors are guesses"
                              : "Its tensors are guesses, and its seed is still to be written";
  if (!task.untyped_outputs.empty()) {
    advice = fmt::format("The type of {} cannot be told, so it is compared exactly. {}",
                         fmt::join(task.untyped_outputs, " and of "), advice);
  }
  return {task_name(folder.capture()), std::move(task.files), advice};
}

NewTask from_pytorch(const InitOptions& options, bool is_definition) {
  if (options.source || options.kernel || options.reference != name_of(ReferenceKind::original)) {
    throw InputError("--kernel, --reference and --source are not for a PyTorch task");
  }
  PytorchFolder folder =
      is_definition ? make_definition_folder(read_definition(options.file, options.workloads))
                    : make_pytorch_folder(options.file);
  return {folder.name, std::move(folder.files), ""};
}

std::string next_steps(const NewTask& made, const Path& folder) {
  const std::string task = shell_word((folder / task_file_name).string());
  if (made.advice.empty()) {
    return fmt::format(
        "It runs its own copy of the Python, so make any change there. Next:\n  tuner check {0}\n  "
        "tuner run {0}\n",
        task);
  }
  return fmt::format(
      "{2}: read the lines marked CHECK. Then:\n  tuner judge {0} {1}\n  tuner run {0}\n", task,
      shell_word((folder / "seed.cu").string()), made.advice);
}

}  // namespace

ExitCode init(const InitOptions& options, const Console& console) {
  std::error_code absent;
  const bool is_capture = std::filesystem::is_directory(options.file, absent);
  const std::string ending = is_capture ? "" : lower_case(Path(options.file).extension().string());
  if (options.workloads && ending != ".json") {
    throw InputError("--workloads goes with a .json definition, and this is none");
  }
  NewTask made;
  if (ending == ".py" || ending == ".json") {
    made = from_pytorch(options, ending == ".json");
  } else {
    made = is_capture ? from_capture(options) : from_source(options);
  }
  const auto& [kernel, files, advice] = made;
  const Path folder = options.out.value_or(kernel + "_task");
  write_new_files(folder, files, is_capture ? task_data_folder : "");

  const std::string task = folder / task_file_name;
  Json document{{"kernel", kernel}, {"folder", folder.string()}, {"task", task}};
  for (const auto& [name, contents] : files) document["files"].push_back(name);
  console.result(fmt::format("{} is a task for {}. {}", task, kernel, next_steps(made, folder)),
                 document);
  return ExitCode::done;
}

}  // namespace tuner::cli
