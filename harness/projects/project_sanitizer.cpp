#include "harness/projects/project_sanitizer.hpp"

#include "harness/projects/program.hpp"
#include "harness/sandbox/sanitizer.hpp"

namespace tuner::harness {

void sanitize_program(const PrivateCopy& copy, const std::vector<std::string>& words,
                      const Job& job, const std::vector<std::set<std::string>>& kernels,
                      Answer& answer) {
  const TemporaryFolder folder;
  const Path last_output = folder.path() / "output";
  std::set<std::string> checked;
  for (const auto& names : kernels) checked.insert(names.begin(), names.end());

  const auto run = [&](std::vector<std::string> tool, const std::vector<std::size_t>& cases) {
    Command command = copy.command(words);
    // A run with no cases must still open the GPU, to show whether the sanitizer works here.
    for (const std::string& name : cases.empty() ? std::set<std::string>{"-"} : checked) {
      tool.insert(tool.end(), {"--kernel-name", "kne=" + name});
    }
    tool.insert(tool.end(), {"--target-processes", "all", command.program});
    command.arguments.insert(command.arguments.begin(), tool.begin() + 1, tool.end());
    command.program = tool.front();

    std::string requests;
    for (const std::size_t index : cases.empty() ? std::vector<std::size_t>{0} : cases) {
      const bool is_last = cases.empty() || index == cases.back();
      requests += call_request(job.cases[index].shape, index, is_last ? last_output : "/dev/null");
    }
    command.input = folder.path() / "requests";
    write_file(command.input, requests);
    write_file(last_output, "");
    Completion completion = copy.run(command, {folder.path()});
    return SanitizerRun{std::move(completion), file_size(last_output) > 0};
  };
  sanitize(job, {kernels, folder.path() / "sanitizer.log", run}, answer);
}

}  // namespace tuner::harness
