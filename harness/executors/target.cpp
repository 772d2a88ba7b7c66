#include "harness/executors/target.hpp"

#include <fmt/core.h>

#include "harness/executors/local_executor.hpp"
#include "harness/executors/overlapping_executor.hpp"
#include "harness/executors/pool.hpp"
#include "harness/executors/remote_executor.hpp"
#include "harness/executors/replay_executor.hpp"
#include "harness/executors/spool.hpp"
#include "harness/gpus/gpu_sharing.hpp"
#include "harness/machine/nvml.hpp"
#include "harness/machine/toolkit.hpp"
#include "harness/store/store.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"

namespace tuner::harness {
namespace {

using Kind = ExecutorSettings::Kind;

/// Returns null if this machine has no driver for the task's GPUs.
std::unique_ptr<Executor> make_local_executor(const PortableTask& task,
                                              const ExecutorSettings& settings,
                                              const std::function<void()>& before_compiling) {
  const auto shared = share_gpus<std::vector<LocalGpu>>(
      fmt::format("{} {} {} {} {}", name_of(task.vendor()), settings.gpus, settings.first_gpu,
                  settings.is_pinned, settings.jobs_per_gpu),
      [&] {
        std::vector<LocalGpu> found = find_local_gpus(task.vendor(), settings);
        for (LocalGpu& each : found) {
          if (settings.jobs_per_gpu == 1) break;
          std::optional<std::uint64_t> free_bytes;
          if (const auto use = read_gpu_use(each.gpu.card)) free_bytes = use->free_bytes;
          each.turns =
              std::make_shared<GpuTurns>([gpu = each.gpu] { return is_in_use(gpu); }, free_bytes);
        }
        return found;
      });
  const std::vector<LocalGpu>& gpus = shared->description;
  if (gpus.empty()) return nullptr;
  const Toolchain toolchain(target_architecture(task, gpus.front().gpu));
  if (!task.plugin_sources.empty()) before_compiling();
  const Plugin plugin = build_plugin(task, toolchain);
  std::vector<std::unique_ptr<Executor>> members;
  members.reserve(gpus.size());
  const OverlappingExecutor::MakeExecutor make = [=](const LocalGpu& gpu) {
    return std::make_unique<LocalExecutor>(gpu, plugin, toolchain);
  };
  for (const LocalGpu& gpu : gpus) {
    members.push_back(gpu.turns
                          ? std::make_unique<OverlappingExecutor>(gpu, settings.jobs_per_gpu, make)
                          : make(gpu));
  }
  return std::make_unique<Pool>(std::move(members), shared, Pool::RetryPolicy());
}

/// Returns the id that jobs from this folder carry: the campaign's id, or the study's if the folder
/// holds a study's runs.
std::string owner_of(const Path& folder) {
  if (Store::is_in(folder)) return Store::open(folder).setup().id;
  std::error_code absent;
  for (const auto& run : std::filesystem::directory_iterator(folder, absent)) {
    if (run.is_directory() && Store::is_in(run)) return Store::open(run).setup().study;
  }
  return {};
}

}  // namespace

std::unique_ptr<Executor> make_executor(const PortableTask& task, const ExecutorSettings& settings,
                                        const std::function<void()>& before_compiling) {
  const Kind kind = settings.kind;
  if (kind == Kind::spool) throw InputError("only a campaign can use the executor spool");
  if (kind == Kind::ssh || kind == Kind::slurm || kind == Kind::command) {
    return make_remote_executor(settings, task);
  }
  if (kind != Kind::replay) {
    if (auto local = make_local_executor(task, settings, before_compiling)) return local;
  }
  const std::string no_driver = kind == Kind::replay ? "" : describe_absence(task.vendor());
  const std::string advice =
      "run it on a machine with such a GPU, or reach one with --executor. Without one, "
      "`tuner run flash_attention.yaml` replays a recorded campaign, and `tuner check --build` "
      "checks a task";
  if (kind == Kind::local) throw Unavailable(fmt::format("{}; {}", no_driver, advice));

  auto executor = make_replay_executor(installation::shared("results") / task.name, task);
  if (!executor) {
    throw Unavailable(fmt::format("{}there is no recording of the task {} as it stands; {}",
                                  no_driver.empty() ? "" : no_driver + ", and ", task.name,
                                  advice));
  }
  return executor;
}

std::unique_ptr<Executor> make_executor_for(const Path& folder, const PortableTask& task,
                                            ExecutorSettings& settings,
                                            const std::optional<Path>& archive,
                                            const Header& so_far,
                                            const std::function<void(const std::string&)>& say) {
  if (settings.kind == Kind::spool) {
    return make_spool(folder / spool_name, archive, task, owner_of(folder),
                      {so_far.gpu, so_far.recording, {}, {}});
  }
  if (archive) throw InputError("--answers is for a campaign or a study whose executor is spool");
  auto executor = make_executor(task, settings, [&] {
    say("Building the task's plug-in; the first time, that can take a minute.\n");
  });
  if (settings.kind == Kind::automatic) {
    settings.kind = executor->recording() ? Kind::replay : Kind::local;
  }
  return executor;
}

void Target::require_comparable(const Header& header) const {
  if (toolchain.version() != header.toolkit) {
    refuse_change(fmt::format("the campaign was built with {}, and this is {}",
                              name_compiler(header.toolkit), toolchain.version()));
  }
  if (!is_equivalent_gpu(header.gpu, executor->gpu())) {
    refuse_change(fmt::format("the campaign was measured on an {}, and this is an {}",
                              header.gpu.name, executor->gpu().name));
  }
  if (executor->recording() != header.recording) {
    refuse_change("one executor replays a recording that the other does not");
  }
}

void refuse_change(const std::string& change) {
  throw InputError(change + ". Their figures cannot be mixed: put it back, or start anew");
}

}  // namespace tuner::harness
