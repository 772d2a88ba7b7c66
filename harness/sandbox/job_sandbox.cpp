#include "harness/sandbox/job_sandbox.hpp"

#include "harness/job/worker_protocol.hpp"
#include "harness/machine/confinement.hpp"
#include "platform/base64.hpp"
#include "platform/compression.hpp"
#include "platform/hash.hpp"
#include "platform/installation.hpp"
#include "tracer/runtime/protocol/peaks_cache.hpp"

namespace tuner::harness {
namespace {

/// The worker times out its own launches. This deadline catches a worker that itself hangs.
constexpr std::chrono::minutes answer_deadline{15};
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

}  // namespace

JobSandbox::JobSandbox(const Job& job, const Plugin& plugin, const LocalGpu& gpu)
    : job_(job),
      plugin_(plugin),
      gpu_(gpu),
      // Memos persist, so that a resumed campaign is timed against the same reference algorithm.
      memos_(job.campaign.empty()
                 ? folder() / "memos"
                 : installation::cache() / "memos" / hash_of_parts({job.campaign, plugin.file})) {
  write_job(job, folder());
  create_symlink(plugin.file, folder() / worker_protocol::plugin_file);
  create_directories(memos_);
  for (const std::string& name : memo_names(job)) {
    if (!job.memos.contains(name)) continue;
    write_file(memos_ / name, decompress(from_base64(job.memos.at(name))));
  }
}

Memos JobSandbox::read_memos() const {
  Memos memos;
  for (const std::string& name : memo_names(job_)) {
    // A confined worker wrote this folder, and a symbolic link could lead out of it.
    if (!is_regular_file(symlink_status(memos_ / name))) continue;
    memos[name] = to_base64(compress(read_file(memos_ / name)));
  }
  return memos;
}

Completion JobSandbox::run_here(const std::vector<std::string>& words,
                                std::chrono::minutes deadline) const {
  Command command{.program = words.front(),
                  .arguments = {words.begin() + 1, words.end()},
                  .folder = folder(),
                  .environment = gpu_.environment(plugin_.library_folders),
                  .deadline = deadline,
                  .output_limit_bytes = longest_profile_bytes};
  command.environment["CUDA_CACHE_PATH"] = memos_ / "driver";
  View view{.readable = toolchain_folders(), .writable = {memos_}, .gpu = true};
  view.readable.insert(view.readable.end(), {installation::internal("."), plugin_.file});
  std::error_code unwritable;
  create_directories(tracer::peaks_cache_folder(), unwritable);
  if (!unwritable) {
    command.environment["TUNER_CACHE"] = absolute(installation::cache());
    view.writable.push_back(absolute(tracer::peaks_cache_folder()));
  }
  if (!plugin_.data.empty()) {
    command.environment["TUNER_TASK_DATA"] = plugin_.data;
    view.readable.push_back(plugin_.data);
  }
  for (const Path& library_folder : plugin_.library_folders) {
    // NVIDIA's libraries in Python packages load one another from sibling folders.
    const Path family = library_folder.parent_path().parent_path();
    view.readable.push_back(family.filename() == "nvidia" ? family : library_folder);
  }
  if (command.program != installation::internal("tuner-worker")) {
    std::ranges::move(installation_of(command.program), std::back_inserter(view.readable));
    view.readable.emplace_back(nsight_folder);
  }
  return run_confined(command, view);
}

void JobSandbox::try_sampling() const {
  if (!job_.trace_reference || job_.tracer.kind != TracerChoice::Kind::splice ||
      gpu_.vendor != Vendor::nvidia) {
    return;
  }
  run_here({installation::internal("tuner-worker"), "sample"}, tool_deadline);
  const Path reason = folder() / worker_protocol::outage_file;
  if (exists(reason)) rename(reason, folder() / worker_protocol::sampling_problem_file);
}

Completion JobSandbox::answer() const {
  const bool decodes = (job_.trace_candidate || job_.trace_reference) &&
                       job_.tracer.makes_traces() && gpu_.vendor == Vendor::nvidia;
  const bool recompiles = decodes && job_.tracer.kind == TracerChoice::Kind::ptx;
  return run_here({installation::internal("tuner-worker"), "answer",
                   decodes ? require_cuda_tool("nvdisasm") : "-",
                   recompiles ? require_cuda_tool("ptxas") : "-", memos_},
                  answer_deadline);
}

Completion JobSandbox::exercise(std::vector<std::string> tool, const std::string& who,
                                const std::vector<std::size_t>& cases) const {
  tool.insert(tool.end(), {installation::internal("tuner-worker"), "exercise", memos_, who});
  for (const std::size_t index : cases) tool.push_back(std::to_string(index));
  return run_here(tool, tool_deadline);
}

}  // namespace tuner::harness
