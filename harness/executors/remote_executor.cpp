#include "harness/executors/remote_executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/executors/pool.hpp"
#include "harness/job/transport.hpp"
#include "harness/machine/confinement.hpp"
#include "platform/errors.hpp"
#include "platform/installation.hpp"
#include "platform/process/process.hpp"
#include "platform/process/shell.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Kind = ExecutorSettings::Kind;
using Words = std::vector<std::string>;

constexpr std::size_t largest_answers_bytes = std::size_t{64} << 20;

/// These variables are passed in addition to those that every child process inherits. srun forwards
/// all of them to the job, so none may hold an API key.
constexpr std::array passed_variables{
    // These serve the login, ssh's ControlPath or ProxyCommand, and container clients.
    "USER", "LOGNAME", "SSH_AUTH_SOCK", "KRB5CCNAME", "KRB5_CONFIG", "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_DATA_DIRS", "XDG_STATE_HOME", "AWS_PROFILE",
    "AWS_REGION", "DOCKER_CONTEXT", "DOCKER_HOST", "KUBECONFIG",
    // These input variables of srun(1) select the cluster and where a job belongs. Others are left
    // out: they would size each step like the whole allocation (SLURM_NTASKS, SLURM_GPUS), or
    // redirect or label its output.
    "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET", "SLURM_CLUSTERS", "SLURM_JOB_ID",
    "SLURM_STEPMGR", "SLURM_ACCOUNT", "SLURM_PARTITION", "SLURM_QOS", "SLURM_RESERVATION",
    "SLURM_CONSTRAINT", "SLURM_CLUSTER_CONSTRAINT", "SLURM_WCKEY", "SLURM_MPI_TYPE",
    "SRUN_CONTAINER",
    // These tell the worker where its cache, its tools and a project's packages are.
    "TUNER_CACHE", "TUNER_NVIDIA", "XDG_CACHE_HOME", "XDG_DATA_HOME", "CUDA_HOME", "ROCM_PATH",
    "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH", "LANG"};

struct Route {
  std::string name;
  Words command;
};

/// ssh passes its arguments to a shell, which starts in the home folder, so `~/` can be dropped.
std::string for_shell(const Words& words) {
  std::string line;
  for (const std::string& word : words) {
    line += shell_word(word.starts_with("~/") ? word.substr(2) : word) + ' ';
  }
  return line;
}

Words worker_command(const ExecutorSettings& settings) {
  Words words = settings.command;
  if (words.empty()) {
    words = {settings.kind == Kind::slurm ? weakly_canonical(installation::internal("../bin/tuner"))
                                          : "tuner",
             "worker", "-"};
  }
  // A custom command might not accept the flag, so it gets only the environment variable.
  const bool takes_flags =
      settings.kind != Kind::command || !std::ranges::search(words, Words{"worker", "-"}).empty();
  if (is_confinement_given_up() && takes_flags) words.emplace_back("--unconfined");
  return words;
}

Words srun_command() {
  Words words{"srun",      "--nodes=1",        "--ntasks=1", "--gres=gpu:1",
              "--time=30", "--job-name=tuner", "--quiet"};
  // Without --exact, a step takes all of the allocation's CPUs on its node, and the next one waits.
  if (!environment_variable("SLURM_JOB_ID").empty()) words.emplace_back("--exact");
  return words;
}

Route route_to(const ExecutorSettings& settings, const std::string& host, int gpu) {
  Words there = worker_command(settings);
  if (settings.kind == Kind::command) return {there.front(), there};
  const auto joined = [](Words first, const Words& second, const Words& third) {
    for (const Words* more : {&second, &third}) {
      first.insert(first.end(), more->begin(), more->end());
    }
    return first;
  };
  // srun uses the last value of a repeated option, so the user's options follow the defaults.
  if (settings.kind == Kind::slurm) {
    return {"Slurm", joined(srun_command(), settings.options, there)};
  }
  if (gpu > 0) there.insert(there.end(), {"--gpu", std::to_string(gpu)});
  // ssh uses the first value of a repeated option, so the user's options come first.
  return {host, joined({"ssh"}, settings.options,
                       {"-TC", "-oBatchMode=yes", "-oConnectTimeout=30", "-oServerAliveInterval=30",
                        "--", host, for_shell(there)})};
}

AnswerSet send(const Route& route, const JobRequest& request, double timeout_seconds) {
  const Path named = route.command.front();
  const auto program = named.has_parent_path() ? named : find_on_path(named);
  if (!program) throw Unavailable(fmt::format("{} is not on the PATH", named.string()));
  const TemporaryFolder folder;
  Command command{.program = *program,
                  .arguments = {route.command.begin() + 1, route.command.end()},
                  .deadline = std::chrono::milliseconds(std::llround(1000 * timeout_seconds)),
                  .output_limit_bytes = largest_answers_bytes,
                  .input = folder.path() / "order"};
  for (const char* name : passed_variables) {
    if (const std::string value = environment_variable(name); !value.empty()) {
      command.environment[name] = value;
    }
  }
  if (is_confinement_given_up()) command.environment[confinement_variable] = "none";
  write_file(command.input, write_request(request));
  const Completion worker = run(command);
  const std::string_view log = trim(worker.err);
  const std::string_view stderr_tail =
      log.substr(log.size() - std::min<std::size_t>(log.size(), 1000));
  if (!worker.succeeded()) {
    throw Unavailable(
        fmt::format("the worker on {} {}: {}", route.name, worker.describe(), stderr_tail));
  }
  try {
    return read_answers(worker.out);
  } catch (const InputError& error) {
    throw Unavailable(
        fmt::format("the answer from {} cannot be read: {}", route.name, error.what()));
  }
}

class RemoteExecutor : public Executor {
 public:
  RemoteExecutor(Route route, PortableTask task, AnswerSet description, double timeout_seconds)
      : route_(std::move(route)),
        task_(std::move(task)),
        description_(std::move(description)),
        timeout_seconds_(timeout_seconds) {}

  const Gpu& gpu() const override { return description_.gpu; }
  std::optional<std::string> recording() const override { return description_.recording; }

  Answer answer(const Job& job) override {
    AnswerSet answered = send(route_, {task_, job, gpu()}, timeout_seconds_);
    if (!is_equivalent_gpu(gpu(), answered.gpu) || answered.recording != recording()) {
      throw Unavailable(fmt::format("{} has an {}, and the campaign is on an {}", route_.name,
                                    answered.gpu.name, gpu().name));
    }
    if (answered.answers.contains(job.id)) return std::move(answered.answers[job.id]);
    if (answered.refused.contains(job.id)) throw InputError(answered.outages[job.id]);
    throw Unavailable(fmt::format("{} gave no answer: {}", route_.name, answered.outages[job.id]));
  }

 private:
  Route route_;
  PortableTask task_;
  AnswerSet description_;
  double timeout_seconds_;
};

AnswerSet describe_any(const std::vector<Route>& routes, const PortableTask& task,
                       double timeout_seconds) {
  for (auto route = routes.begin();; ++route) {
    try {
      return send(*route, {task, std::nullopt, {}}, timeout_seconds);
    } catch (const Unavailable&) {
      if (std::next(route) == routes.end()) throw;
    }
  }
}

}  // namespace

std::unique_ptr<Executor> make_remote_executor(const ExecutorSettings& settings,
                                               const PortableTask& task) {
  std::vector<Route> routes;
  for (int gpu = 0; gpu < std::max(settings.gpus, 1); ++gpu) {
    for (const std::string& host : settings.hosts.empty() ? Words{""} : settings.hosts) {
      routes.push_back(route_to(settings, host, gpu));
    }
  }
  const auto each_host = routes.begin() + std::max<std::ptrdiff_t>(std::ssize(settings.hosts), 1);
  std::string key(name_of(task.vendor()));
  for (const Route& route : routes) key += '\n' + for_shell(route.command);
  const auto shared = share_gpus<AnswerSet>(key, [&] {
    return describe_any({routes.begin(), each_host}, task, settings.timeout_seconds);
  });
  std::vector<std::unique_ptr<Executor>> members;
  members.reserve(routes.size());
  for (const Route& route : routes) {
    members.push_back(std::make_unique<RemoteExecutor>(route, task, shared->description,
                                                       settings.timeout_seconds));
  }
  return std::make_unique<Pool>(
      std::move(members), shared,
      Pool::RetryPolicy{settings.attempts, std::chrono::duration<double>(settings.pause_seconds)});
}

}  // namespace tuner::harness
