#include "harness/gpus/gpu_turns.hpp"

#include <atomic>
#include <thread>

#include "harness/executors/overlapping_executor.hpp"
#include "platform/errors.hpp"
#include "platform/parallel.hpp"
#include "tests/support/catch.hpp"

namespace tuner::harness {
namespace {

using namespace std::chrono_literals;

TEST_CASE("jobs overlap, but none works during another's turn") {
  const auto turns = std::make_shared<GpuTurns>([] { return false; });
  std::atomic<int> working = 0;
  std::atomic<int> overlaps = 0;
  std::atomic<int> disturbed = 0;
  std::atomic<int> measured = 0;
  const auto work = [&](std::atomic<int>& meetings) {
    if (++working > 1) ++meetings;
    std::this_thread::sleep_for(1ms);
    if (--working > 0) ++meetings;
  };
  for_each_in_parallel(60, 6, [&](std::size_t job) {
    GpuAccess access(turns);
    work(overlaps);
    for (std::size_t turn = 0; turn < job % 3; ++turn) {
      access.in_turn(1, [&](const GpuAccess::Others&) { work(disturbed); });
      ++measured;
      work(overlaps);
    }
  });
  CHECK(measured == 60);
  CHECK(overlaps > 0);
  CHECK(disturbed == 0);
}

TEST_CASE("a turn counts the processes that wait, and one that fails lets the next begin") {
  const auto turns = std::make_shared<GpuTurns>([] { return true; });
  std::vector<std::unique_ptr<GpuAccess>> jobs(3);
  for (auto& job : jobs) job = std::make_unique<GpuAccess>(turns);
  std::vector<int> waiting;
  std::atomic<int> failures = 0;
  for_each_in_parallel(jobs.size(), jobs.size(), [&](std::size_t index) {
    try {
      jobs[index]->in_turn(1, [&](const GpuAccess::Others& others) {
        waiting.push_back(others.waiting_processes);
        if (others.was_in_use) throw std::runtime_error("another program uses the GPU");
      });
    } catch (const std::runtime_error&) {
      ++failures;
    }
  });
  CHECK(waiting == std::vector{2, 1, 0});
  CHECK(failures == 3);
}

TEST_CASE("jobs wait until their memory fits, and one that never fits runs alone") {
  constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;
  const auto turns = std::make_shared<GpuTurns>([] { return false; }, 80 * gibibyte);
  std::atomic<std::uint64_t> taken_gibibytes = 0;
  std::atomic<int> overlaps = 0;
  std::atomic<int> overflows = 0;
  for_each_in_parallel(40, 8, [&](std::size_t job) {
    const auto gibibytes = std::array<std::uint64_t, 4>{10, 30, 50, 100}.at(job % 4);
    GpuAccess access(turns, gibibytes * gibibyte);
    if (const std::uint64_t all = taken_gibibytes += gibibytes; all > gibibytes) {
      ++(all > 80 ? overflows : overlaps);
    }
    std::this_thread::sleep_for(2ms);
    access.in_turn(1, [](const GpuAccess::Others&) {});
    taken_gibibytes -= gibibytes;
  });
  CHECK(overlaps > 0);
  CHECK(overflows == 0);
}

TEST_CASE("at most four jobs do long work at once") {
  const auto turns = std::make_shared<GpuTurns>([] { return false; });
  std::atomic<int> working = 0;
  std::atomic<int> crowded = 0;
  std::atomic<int> done = 0;
  for_each_in_parallel(36, 12, [&](std::size_t) {
    GpuAccess(turns).beside_few([&] {
      if (++working > 4) ++crowded;
      std::this_thread::sleep_for(2ms);
      --working;
      ++done;
    });
  });
  CHECK(done == 36);
  CHECK(crowded == 0);
}

/// Its GPU has memory for one job.
struct SmallGpu : Executor {
  explicit SmallGpu(std::atomic<int>& count) : running(count) {}

  const Gpu& gpu() const override { return described; }
  std::optional<std::string> recording() const override { return std::nullopt; }
  Answer answer(const Job& job) override {
    const bool fits = ++running == 1;
    std::this_thread::sleep_for(5ms);
    --running;
    if (fits) return {};
    if (job.is_sweep) throw Unavailable("cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY");
    return failure(Verdict::crash, "CUDA out of memory. Tried to allocate 8.00 GiB");
  }

  std::atomic<int>& running;
  Gpu described;
};

TEST_CASE("a job that runs out of memory beside others is run again alone") {
  std::atomic<int> running = 0;
  OverlappingExecutor executor(
      {.gpu = {}, .selector = "", .turns = std::make_shared<GpuTurns>([] { return false; })}, 4,
      [&](const LocalGpu&) { return std::make_unique<SmallGpu>(running); });
  std::atomic<int> correct = 0;
  for_each_in_parallel(12, executor.capacity(), [&](std::size_t index) {
    Job job;
    job.is_sweep = index % 2 == 0;
    if (executor.answer(job).verdict == Verdict::correct) ++correct;
  });
  CHECK(correct == 12);
}

}  // namespace
}  // namespace tuner::harness
