#include "harness/study/standing.hpp"

#include <fmt/core.h>

#include "agent/models/relay.hpp"
#include "harness/campaign/store.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {

// NOLINTNEXTLINE(misc-use-internal-linkage): the library finds these by their arguments.
TUNER_VERSIONED_JSON(Standing, "study", 1, state, reason, jobs)

namespace {

using State = Standing::State;

constexpr const char* file_name = "standing.json";

}  // namespace

Path relay_folder(const Path& run) { return run / "relay"; }

Standing read_standing(const Path& run) {
  if (!Store::is_in(run)) return {};
  const Path file = run / file_name;
  Standing standing;
  try {
    if (exists(file)) Json::parse(read_file(file)).get_to(standing);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: damaged; remove it, and resume the study: {}", file.string(),
                                 clip(error.what(), 200)));
  }
  standing.requests = agent::open_requests(relay_folder(run));
  if (standing.state == State::interrupted && Store::open(run).is_running()) {
    standing.state = standing.requests.empty() ? State::working : State::waits_for_reply;
  }
  return standing;
}

void write_standing(const Path& run, const Standing& standing) {
  write_file(run / file_name, dump(standing) + '\n');
}

std::string describe(const Standing& standing) {
  switch (standing.state) {
    case State::interrupted:
      return "was interrupted";
    case State::working:
      return "is working";
    case State::waits_for_reply:
      if (standing.requests.empty()) return "has its reply, and waits for `tuner resume`";
      return "waits for a reply to " + standing.requests.front().string();
    case State::waits_for_gpu:
      return fmt::format("waits for the GPU: {} job{}", standing.jobs,
                         standing.jobs == 1 ? "" : "s");
    case State::outage:
      return "cannot go on: " + headline(standing.reason);
    case State::ended:
      break;
  }
  return "has ended: " + standing.reason;
}

}  // namespace tuner::harness
