#include "harness/campaign/venue.hpp"

#include <fmt/core.h>

#include "harness/campaign/replay_executor.hpp"
#include "harness/jobs/local_executor.hpp"
#include "harness/machine/installation.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {

Venue find_venue(const TaskFile& task, ExecutorChoice choice,
                 const std::function<void()>& before_compiling) {
  if (const auto gpu = choice == ExecutorChoice::replay ? std::nullopt : find_local_gpu()) {
    Nvcc nvcc(target_architecture(task, *gpu));
    before_compiling();
    auto executor = std::make_unique<LocalExecutor>(*gpu, build_plugin(task, nvcc));
    return {std::move(executor), std::move(nvcc)};
  }
  const std::string no_driver =
      choice == ExecutorChoice::replay ? "" : "this machine has no NVIDIA driver";
  const std::string advice =
      "run it on a machine with an NVIDIA GPU. Without one, `tuner run flash_attention.yaml` "
      "replays a "
      "recorded campaign, and `tuner check --build` compiles a task";
  if (choice == ExecutorChoice::local) throw Unavailable(fmt::format("{}; {}", no_driver, advice));

  auto executor = make_replay_executor(installation::shared("results") / task.name, task);
  if (!executor) {
    throw Unavailable(fmt::format("{}there is no recording of the task {} as it stands; {}",
                                  no_driver.empty() ? "" : no_driver + ", and ", task.name,
                                  advice));
  }
  Nvcc nvcc(target_architecture(task, executor->gpu()));
  return {std::move(executor), std::move(nvcc)};
}

}  // namespace tuner::harness
