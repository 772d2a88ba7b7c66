#include "harness/judge/turn.hpp"

#include <thread>

#include "harness/device/runtime.hpp"
#include "harness/job/worker_protocol.hpp"
#include "platform/files.hpp"

namespace tuner::harness {

void await_turn() {
  if (!is_there(worker_protocol::other_jobs_file)) return;
  // Queued work would run during another job's turn.
  runtime().synchronize_all();
  write_file(worker_protocol::wants_turn_file, "");
  while (is_there(worker_protocol::other_jobs_file)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace tuner::harness
