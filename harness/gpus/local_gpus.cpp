#include "harness/gpus/local_gpus.hpp"

#include <fmt/core.h>

#include <thread>

#include "harness/gpus/gpu_sharing.hpp"
#include "harness/job/worker_protocol.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"
#include "tracer/amd/isa/target.hpp"

namespace tuner::harness {
namespace {

/// The driver can take a moment to clear a hung kernel away.
constexpr int health_attempts = 3;
constexpr std::chrono::seconds health_pause{1};

const char* visibility_variable(Vendor vendor) {
  return vendor == Vendor::amd ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
}

Completion ask_worker(const LocalGpu& gpu, const std::vector<std::string>& arguments,
                      const TemporaryFolder& folder) {
  return run({.program = installation::internal("tuner-worker"),
              .arguments = arguments,
              .folder = folder.path(),
              .environment = gpu.environment()});
}

std::optional<std::string> find_problem(const LocalGpu& gpu,
                                        const std::vector<std::string>& arguments) {
  const TemporaryFolder folder;
  const Completion worker = ask_worker(gpu, arguments, folder);
  if (worker.succeeded()) return std::nullopt;
  return find_outage(folder.path(), worker, outage_file);
}

/// Returns the GPU's description and the number of GPUs that the worker saw.
std::optional<std::pair<Gpu, int>> describe_gpu(Vendor vendor, const std::string& selector) {
  const TemporaryFolder folder;
  const Completion worker = ask_worker({{}, selector, vendor}, {"describe"}, folder);
  if (worker.exited_with(worker_protocol::no_driver_status)) return std::nullopt;
  if (const auto reason = find_outage(folder.path(), worker, worker_protocol::gpu_count_file)) {
    if (vendor == Vendor::amd) throw Unavailable("no AMD GPU can be used: " + *reason);
    throw Unavailable(fmt::format(
        "the NVIDIA driver does not work: {}. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES; CUDA {} "
        "needs driver 580 or later",
        *reason, oldest_cuda_major));
  }
  return std::pair(parse_json(read_file(folder.path() / worker_protocol::gpu_file)).get<Gpu>(),
                   std::stoi(read_file(folder.path() / worker_protocol::gpu_count_file)));
}

LocalGpu describe_nth_gpu(Vendor vendor, int number) {
  const std::string visible = environment_variable(visibility_variable(vendor));
  const std::string selector =
      visible.empty() ? std::to_string(number)
                      : std::string(trim(split(visible, ",").at(static_cast<std::size_t>(number))));
  return {describe_gpu(vendor, selector).value_or(std::pair<Gpu, int>()).first, selector, vendor};
}

}  // namespace

std::optional<Gpu> find_local_gpu(Vendor vendor) {
  const auto found = describe_gpu(vendor, "");
  return found ? std::optional(found->first) : std::nullopt;
}

std::vector<LocalGpu> find_local_gpus(Vendor vendor, const ExecutorSettings& settings) {
  const int first = settings.first_gpu;
  const int most = settings.gpus;
  if (settings.is_pinned && first != 0) {
    // Counting the GPUs opens the first one, where another worker may be timing a kernel.
    try {
      if (const LocalGpu own = describe_nth_gpu(vendor, first); !own.gpu.name.empty()) return {own};
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the rest says why.
    }
  }
  const auto found = describe_gpu(vendor, "");
  if (!found) return {};
  const int count = found->second;
  if (first >= count) {
    throw Unavailable(fmt::format("there is no GPU {}; this machine shows {}", first, count));
  }
  std::vector gpus{first == 0 ? LocalGpu{found->first, "", vendor}
                              : describe_nth_gpu(vendor, first)};
  if (settings.is_pinned) return gpus;
  for (int number = first + 1; number < count; ++number) {
    try {
      const LocalGpu next = describe_nth_gpu(vendor, number);
      if (is_equivalent_gpu(gpus.front().gpu, next.gpu)) gpus.push_back(next);
    } catch (const Unavailable&) {
      continue;
    }
  }
  if (most != 0 && std::ssize(gpus) > most) {
    std::ranges::stable_partition(gpus, [](const LocalGpu& each) { return !is_in_use(each.gpu); });
    gpus.resize(static_cast<std::size_t>(most));
  }
  return gpus;
}

std::optional<std::string> find_sampling_problem() {
  return find_problem({}, {"sample", require_cupti()});
}

std::map<std::string, std::string> LocalGpu::environment(
    const std::vector<Path>& library_folders) const {
  std::string joined;
  for (const auto& folders :
       {library_folders, search_path("LD_LIBRARY_PATH"),
        vendor == Vendor::amd ? std::vector{rocm_folder() / "lib"} : cuda_library_folders()}) {
    for (const Path& folder : folders) {
      joined += (joined.empty() ? "" : ":") + absolute(folder).string();
    }
  }
  std::map<std::string, std::string> variables{{"LD_LIBRARY_PATH", joined}};
  if (!selector.empty()) variables[visibility_variable(vendor)] = selector;
  if (vendor == Vendor::amd) variables[worker_protocol::vendor_variable] = name_of(vendor);
  return variables;
}

void LocalGpu::require_health() const {
  for (int attempt = 1; const auto problem = find_problem(*this, {"health"}); ++attempt) {
    if (attempt == health_attempts) {
      throw Unavailable(fmt::format(
          "a kernel failed, and the GPU fails its own check too, so the kernel is not blamed: {}",
          *problem));
    }
    std::this_thread::sleep_for(health_pause);
  }
}

tracer::Survey LocalGpu::survey() const {
  const TemporaryFolder folder;
  const Completion worker = ask_worker(*this, {"survey"}, folder);
  if (const auto reason = find_outage(folder.path(), worker, worker_protocol::survey_file)) {
    throw Unavailable("the chip could not be measured: " + *reason);
  }
  return parse_json(read_file(folder.path() / worker_protocol::survey_file));
}

std::string describe_absence(Vendor vendor) {
  return vendor == Vendor::amd
             ? fmt::format("this machine has no AMD GPU ({})", tracer::amd::never_run_notice)
             : "this machine has no NVIDIA driver";
}

std::optional<std::string> find_outage(const Path& folder, const Completion& worker,
                                       const char* expected) {
  if (exists(folder / outage_file)) {
    return read_file(folder / outage_file);
  }
  if (exists(folder / expected)) return std::nullopt;
  return fmt::format("the GPU worker {} {}", worker.describe(), clip(trim(worker.err), 1000));
}

}  // namespace tuner::harness
