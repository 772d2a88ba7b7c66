#include "harness/sandbox/python_process.hpp"

#include "harness/machine/toolkit.hpp"
#include "harness/task/python.hpp"
#include "platform/json.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::harness {
namespace {

/// The imports can take twice as long as a job.
constexpr std::size_t processes_in_standby = 2;

}  // namespace

ConfinedCommand confined_python(const std::string& verb, const LocalGpu& gpu) {
  Command command = python_command(verb);
  command.environment.merge(gpu.environment());
  // The toolkit's libraries must not shadow those that PyTorch ships.
  command.environment["LD_LIBRARY_PATH"] = environment_variable("LD_LIBRARY_PATH");
  command.environment[tracer::protocol::cupti_variable] = require_cupti();
  View view{.readable = toolchain_folders(), .gpu = true};
  std::vector<Path> modules = find_python().module_folders;
  if (const Path bytecode = environment_variable("PYTHONPYCACHEPREFIX"); !bytecode.empty()) {
    modules.push_back(bytecode);
  }
  for (const std::vector<Path>& more :
       {installation_of(command.program), without_home(modules),
        std::vector{installation::internal("."), installation::shared("python")}}) {
    view.readable.insert(view.readable.end(), more.begin(), more.end());
  }
  return {std::move(command), std::move(view)};
}

PythonProcess::PythonProcess(ConfinedCommand confined) {
  confined.command.folder = folder();
  process_ =
      std::make_unique<ConfinedProcess>(std::move(confined.command), std::move(confined.view));
}

void PythonProcess::send(const Json& request) const {
  write_file(folder() / python_request_file, dump(request));
}

void PythonStandby::prepare(const ConfinedCommand& confined, std::size_t count) {
  if (confined.view != confined_.view ||
      confined.command.environment != confined_.command.environment) {
    waiting_.clear();
    confined_ = confined;
  }
  std::erase_if(waiting_, [](const auto& each) { return each->process().has_ended(); });
  while (waiting_.size() < count) waiting_.push_back(std::make_unique<PythonProcess>(confined));
}

std::unique_ptr<PythonProcess> PythonStandby::take(const ConfinedCommand& confined,
                                                   const Job& job) {
  prepare(confined, starts_ahead_ && !job.campaign.empty() ? 1 + processes_in_standby : 1);
  std::unique_ptr<PythonProcess> first = std::move(waiting_.front());
  waiting_.pop_front();
  return first;
}

}  // namespace tuner::harness
