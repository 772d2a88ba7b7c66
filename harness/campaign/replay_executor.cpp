#include "harness/campaign/replay_executor.hpp"

#include <fmt/core.h>

#include <mutex>
#include <set>

#include "harness/campaign/store.hpp"
#include "harness/machine/toolkit.hpp"
#include "tracer/splice/splicer.hpp"

namespace tuner::harness {
namespace {

void splice_here(const Entrant& entrant, Answer& answer) {
  std::set<std::string> kernels;
  for (const Plan& plan : entrant.plans) {
    for (const Launch& launch : plan.launches) kernels.insert(launch.kernel);
  }
  tracer::Splicer splicer(require_cuda_tool("nvdisasm"));
  const tracer::Cubin cubin(entrant.cubin);
  splicer.expect(cubin, cubin.kernels());
  for (const std::string& kernel : kernels) {
    const auto result =
        splicer.splice(entrant.cubin, kernel, tracer::rings_for_show(),
                       {.reads_source = true, .sources = {{candidate_file, entrant.source}}});
    if (const auto* probed = std::get_if<tracer::ProbedKernel>(&result)) {
      answer.sites_spliced += static_cast<std::uint32_t>(probed->plan->sites.size());
    } else {
      answer.tracing_problems.push_back(fmt::format("{}, as compiled here, cannot be spliced: {}",
                                                    kernel,
                                                    std::get<tracer::Refusal>(result).reason));
    }
  }
}

class ReplayExecutor : public Executor {
 public:
  ReplayExecutor(Store store, Header header)
      : store_(std::move(store)), header_(std::move(header)) {}

  const Gpu& gpu() const override { return header_.gpu; }

  std::optional<std::string> recording() const override {
    return fmt::format("{} with {}", header_.started, name_compiler(header_.toolkit));
  }

  Answer answer(const Job& job) override {
    const std::scoped_lock lock(mutex_);
    Answer answer = store_.find_answer(job.key).value_or(
        failure(Verdict::not_recorded, "it was never run on a GPU, so it has no time"));
    std::erase_if(answer.traces, [&](const ShapeTrace& each) {
      return !(each.of_reference ? job.trace_reference : job.trace_entrant);
    });
    answer.sites_spliced = 0;
    if (job.trace_entrant) splice_here(job.entrants.front(), answer);
    return answer;
  }

 private:
  Store store_;
  Header header_;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Executor> make_replay_executor(const Path& folder, const Fixture& task) {
  std::vector folders{folder};
  for (const Path& release :
       std::filesystem::directory_iterator(folder.parent_path() / "earlier")) {
    folders.push_back(release / folder.filename());
  }
  for (const Path& each : folders) {
    if (!Store::is_in(each)) continue;
    Store store = Store::open(each);
    Header header = store.header();
    if (header.recording || header.task_fingerprint != task.fingerprint) continue;
    return std::make_unique<ReplayExecutor>(std::move(store), std::move(header));
  }
  return nullptr;
}

}  // namespace tuner::harness
