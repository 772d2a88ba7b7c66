#include "harness/sandbox/job_sandbox.hpp"

#include "harness/build/cache_pruning.hpp"
#include "harness/job/worker_protocol.hpp"
#include "harness/machine/confinement.hpp"
#include "harness/sandbox/measuring_process.hpp"
#include "platform/base64.hpp"
#include "platform/compression.hpp"
#include "platform/hash.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"
#include "tracer/runtime/protocol/peaks_cache.hpp"

namespace tuner::harness {
namespace {

constexpr std::chrono::minutes tool_deadline{3};
constexpr std::size_t longest_profile_bytes = std::size_t{16} << 20;

/// The toolkit's `ncu` is only a wrapper script, which looks for Nsight Compute here.
constexpr const char* nsight_folder = "/opt/nvidia";

/// The worker names each shape's memo after the case's number, counted from 1.
std::vector<std::string> memo_names(const Job& job) {
  std::vector<std::string> names(job.cases.size());
  for (std::size_t index = 0; index < names.size(); ++index) {
    names[index] = std::to_string(index + 1);
  }
  return names;
}

/// Memos persist, so that a resumed campaign is timed against the same reference algorithm. Outside
/// a campaign they lie in the job's folder.
Path memo_folder(const Job& job, const Plugin& plugin) {
  if (job.campaign.empty()) return "memos";
  return installation::cache() / "memos" / hash_of_parts({job.campaign, plugin.file});
}

/// Shows the process what every worker needs.
void add_worker_access(const Job& job, const Plugin& plugin, ConfinedCommand& confined) {
  auto& [command, view] = confined;
  const Path memos = memo_folder(job, plugin);
  command.output_limit_bytes = longest_profile_bytes;
  command.environment["CUDA_CACHE_PATH"] = memos / "driver";
  if (memos.is_absolute()) {
    create_directories(memos);
    view.writable.push_back(memos);
  }
  std::error_code unwritable;
  create_directories(tracer::peaks_cache_folder(), unwritable);
  if (!unwritable) {
    command.environment["TUNER_CACHE"] = absolute(installation::cache());
    view.writable.push_back(absolute(tracer::peaks_cache_folder()));
  }
  if (!plugin.data.empty()) {
    command.environment["TUNER_TASK_DATA"] = plugin.data;
    view.readable.push_back(plugin.data);
  }
}

/// Puts the command line `tool` before the command's own.
void run_under(std::vector<std::string> tool, ConfinedCommand& confined) {
  auto& [command, view] = confined;
  tool.push_back(command.program);
  command.program = tool.front();
  command.arguments.insert(command.arguments.begin(), tool.begin() + 1, tool.end());
  std::ranges::move(installation_of(command.program), std::back_inserter(view.readable));
  view.readable.emplace_back(nsight_folder);
}

}  // namespace

ConfinedCommand python_for_task(const std::string& verb, const Job& job, const Plugin& plugin,
                                const LocalGpu& gpu) {
  ConfinedCommand confined = confined_python(verb, gpu);
  add_worker_access(job, plugin, confined);
  // Only the task's own code writes to this cache. A candidate's process never sees it.
  const Path cache =
      installation::cache() / "pytorch" / sha256(plugin.pytorch_sources.front().text);
  create_directories(cache);
  note_use(cache);
  confined.view.writable.push_back(cache);
  confined.command.environment.insert({{"TORCHINDUCTOR_CACHE_DIR", cache},
                                       {"TRITON_CACHE_DIR", cache / "triton"},
                                       {"TORCHINDUCTOR_COMPILE_THREADS", "1"}});
  return confined;
}

Path write_pytorch_sources(const Plugin& plugin, const Path& folder) {
  const Path inside = "task";
  for (const SourceFile& source : plugin.pytorch_sources) {
    create_directories((folder / inside / source.name).parent_path());
    write_file(folder / inside / source.name, source.text);
  }
  return inside / plugin.pytorch_sources.front().name;
}

JobSandbox::JobSandbox(const Job& job, const Plugin& plugin, const LocalGpu& gpu, GpuAccess& access,
                       PythonStandby& standby)
    : job_(job), plugin_(plugin), gpu_(gpu), access_(access), memos_(memo_folder(job, plugin)) {
  if (!plugin.pytorch_sources.empty()) {
    python_ = standby.take(python_for_task("judge", job, plugin, gpu), job);
  }
  write_job(job, folder());
  if (!plugin.file.empty()) create_symlink(plugin.file, folder() / worker_protocol::plugin_file);
  create_directories(folder() / memos_);
  for (const std::string& name : memo_names(job)) {
    if (!job.memos.contains(name)) continue;
    write_file(folder() / memos_ / name, decompress(from_base64(job.memos.at(name))));
  }
}

Memos JobSandbox::read_memos() const {
  Memos memos;
  for (const std::string& name : memo_names(job_)) {
    const Path file = folder() / memos_ / name;
    // A confined worker wrote this folder, and a symbolic link could lead out of it.
    if (is_regular_file(symlink_status(file))) memos[name] = to_base64(compress(read_file(file)));
  }
  return memos;
}

void JobSandbox::drop_memos() const {
  for (const Path& entry : std::filesystem::directory_iterator(folder() / memos_)) {
    if (!is_directory(symlink_status(entry))) remove(entry);
  }
}

ConfinedCommand JobSandbox::worker_command(const std::vector<std::string>& arguments) const {
  ConfinedCommand confined{{.program = installation::internal("tuner-worker"),
                            .arguments = arguments,
                            .folder = folder(),
                            .environment = gpu_.environment(plugin_.library_folders),
                            .deadline = tool_deadline},
                           {.readable = toolchain_folders(), .gpu = true}};
  std::vector<Path>& readable = confined.view.readable;
  readable.insert(readable.end(), {installation::internal("."), plugin_.file});
  for (const Path& library_folder : plugin_.library_folders) {
    // NVIDIA's libraries in Python packages load one another from sibling folders.
    const Path family = library_folder.parent_path().parent_path();
    readable.push_back(family.filename() == "nvidia" ? family : library_folder);
  }
  add_worker_access(job_, plugin_, confined);
  return confined;
}

Json JobSandbox::python_request(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "tuner-worker");
  return {{"file", write_pytorch_sources(plugin_, folder()).string()},
          {"library", installation::internal("libtuner-worker.so").string()},
          {"arguments", arguments}};
}

void JobSandbox::try_sampling() const {
  if (!job_.trace_reference || job_.tracer.kind != TracerChoice::Kind::splice ||
      gpu_.vendor != Vendor::nvidia) {
    return;
  }
  // Two processes cannot sample one GPU at the same time.
  static std::mutex sampler;
  const std::scoped_lock lock(sampler);
  // Python may write an outage file of its own at any time, so this runs in another folder.
  const TemporaryFolder apart;
  ConfinedCommand confined = worker_command({"sample"});
  confined.command.folder = apart.path();
  run_confined(confined.command, confined.view);
  if (exists(apart.path() / outage_file)) {
    write_file(folder() / worker_protocol::sampling_problem_file,
               read_file(apart.path() / outage_file));
  }
}

ConfinedProcess& JobSandbox::start_answer() {
  const bool decodes = (job_.trace_candidate || job_.trace_reference) &&
                       job_.tracer.makes_traces() && gpu_.vendor == Vendor::nvidia;
  const bool recompiles = decodes && job_.tracer.kind == TracerChoice::Kind::ptx;
  const std::vector<std::string> arguments{"answer", decodes ? require_cuda_tool("nvdisasm") : "-",
                                           recompiles ? require_cuda_tool("ptxas") : "-", memos_};
  announce_other_jobs(folder(), access_);
  if (python_) {
    python_->send(python_request(arguments));
    return python_->process();
  }
  auto [command, view] = worker_command(arguments);
  return *(worker_ = std::make_unique<ConfinedProcess>(std::move(command), std::move(view)));
}

Completion JobSandbox::run_tool(const std::vector<std::string>& words) const {
  ConfinedCommand confined = worker_command({});
  run_under(words, confined);
  confined.command.arguments.pop_back();  // That is the worker.
  return run_confined(confined.command, confined.view);
}

ConfinedCommand JobSandbox::exercise_command(std::vector<std::string> tool, const std::string& who,
                                             const std::vector<std::size_t>& cases) const {
  std::vector<std::string> arguments{"exercise", memos_, who};
  for (const std::size_t index : cases) arguments.push_back(std::to_string(index));
  ConfinedCommand confined = worker_command(arguments);
  if (python_ && who == worker_protocol::the_reference) {
    python_->send(python_request(arguments));
    confined = python_for_task("judge", job_, plugin_, gpu_);
    confined.command.folder = folder();
    confined.command.deadline = tool_deadline;
  }
  run_under(std::move(tool), confined);
  return confined;
}

Completion JobSandbox::exercise(std::vector<std::string> tool, const std::string& who,
                                const std::vector<std::size_t>& cases) const {
  const auto [command, view] = exercise_command(std::move(tool), who, cases);
  return run_confined(command, view);
}

Completion JobSandbox::exercise_outer_blocks(std::vector<std::string> tool,
                                             std::size_t case_index) const {
  ConfinedCommand confined =
      worker_command({"outer-blocks", require_cuda_tool("nvdisasm"),
                      std::to_string(job_.challenger()), std::to_string(case_index)});
  run_under(std::move(tool), confined);
  return run_confined(confined.command, confined.view);
}

Completion JobSandbox::profile(std::vector<std::string> tool, const std::string& who,
                               std::size_t case_index) const {
  if (access_.takes_turns() && job_.tracer.kind == TracerChoice::Kind::counters) {
    auto [command, view] = exercise_command(std::move(tool), who, {case_index});
    announce_other_jobs(folder(), access_);
    ConfinedProcess process(std::move(command), std::move(view));
    return finish_in_turn(process, folder(), gpu_.gpu, access_, tool_deadline).ending;
  }
  // An outside profiler may measure from the program's start.
  Completion ending;
  access_.in_turn(0, [&](const GpuAccess::Others&) { ending = exercise(tool, who, {case_index}); });
  return ending;
}

}  // namespace tuner::harness
