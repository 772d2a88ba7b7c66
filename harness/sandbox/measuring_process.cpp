#include "harness/sandbox/measuring_process.hpp"

#include "harness/gpus/gpu_sharing.hpp"
#include "harness/job/worker_protocol.hpp"

namespace tuner::harness {

void announce_other_jobs(const Path& folder, const GpuAccess& access) {
  if (access.takes_turns()) write_file(folder / worker_protocol::other_jobs_file, "");
}

Measurement finish_in_turn(ConfinedProcess& process, const Path& folder, const Gpu& gpu,
                           GpuAccess& access, std::chrono::milliseconds deadline) {
  const Path other_jobs = folder / worker_protocol::other_jobs_file;
  const Path wants_turn = folder / worker_protocol::wants_turn_file;
  Measurement result;
  if (!process.await_file(wants_turn, deadline)) {
    result.ending = process.finish({});
    remove_all(other_jobs);
    return result;
  }
  remove_all(wants_turn);
  access.in_turn(1, [&](const GpuAccess::Others& others) {
    SharingMonitor monitor(gpu, others);
    monitor.watch_worker();
    remove_all(other_jobs);
    result.ending = process.finish(deadline);
    result.sharing = monitor.finish();
  });
  return result;
}

}  // namespace tuner::harness
