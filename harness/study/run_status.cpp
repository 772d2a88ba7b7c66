#include "harness/study/run_status.hpp"

#include <fmt/core.h>

#include "agent/models/relay.hpp"
#include "harness/store/store.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann::json finds these by ADL.
void to_json(Json& json, const RunStatus& value) {
  json["version"] = 1;
  TUNER_WRITE(state, reason, jobs, has_used_budget)
}

void from_json(const Json& json, RunStatus& value) {
  require_version(json, "study", 1);
  TUNER_READ(state, reason, jobs)
  TUNER_READ_IF_THERE(has_used_budget)
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

using State = RunStatus::State;

constexpr const char* status_file_name = "standing.json";

}  // namespace

Path relay_folder(const Path& run) { return run / "relay"; }

RunStatus read_run_status(const Path& run) {
  if (!Store::is_in(run)) return {};
  const Path file = run / status_file_name;
  RunStatus status;
  try {
    if (exists(file)) parse_json(read_file(file)).get_to(status);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: damaged; remove it, and resume the study: {}", file.string(),
                                 clip(error.what(), 200)));
  }
  status.requests = agent::open_requests(relay_folder(run));
  if (status.state == State::interrupted && Store::open(run).is_running()) {
    status.state = status.requests.empty() ? State::working : State::waits_for_reply;
  }
  return status;
}

void write_run_status(const Path& run, const RunStatus& status) {
  write_file(run / status_file_name, dump(status) + '\n');
}

std::string describe(const RunStatus& status) {
  switch (status.state) {
    case State::interrupted:
      return "was interrupted";
    case State::working:
      return "is working";
    case State::waits_for_reply:
      if (status.requests.empty()) return "has its reply, and waits for `tuner resume`";
      return "waits for a reply to " + status.requests.front().string();
    case State::waits_for_gpu:
      return "waits for the GPU: " + describe_count(status.jobs, "job");
    case State::outage:
      return "cannot go on: " + headline(status.reason);
    case State::ended:
      break;
  }
  return "has ended: " + status.reason;
}

}  // namespace tuner::harness
