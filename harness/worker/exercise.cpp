#include "harness/worker/exercise.hpp"

#include "harness/jobs/worker_protocol.hpp"
#include "harness/worker/stage.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {

void exercise(const Job& job, const Path& memos, const std::string& who,
              const std::vector<std::string>& case_numbers) {
  Stage stage(job, memos, 0);
  for (const std::string& number : case_numbers) {
    Arena& arena = stage.add_arena(std::stoul(number));
    if (who == worker_protocol::the_reference) {
      stage.add_reference(arena, nullptr);
    } else {
      const Entrant& entrant = job.entrants.at(std::stoul(who));
      stage.add_entrant(arena, entrant, runtime().load(entrant.cubin));
    }
    Contender& contender = arena.reference ? *arena.reference : *arena.entrants.front();
    stage.set(arena, contender, job.method.timed());
    // Tools slow a kernel down many times over, so only the process has a deadline.
    runtime().synchronize_all();
    runtime().mark_profile(true);
    contender.enqueue({});
    runtime().synchronize_all();
    runtime().mark_profile(false);
    stage.arenas.clear();
  }
}

void require_health() {
  runtime().open();
  Queue queue(std::chrono::seconds(20));
  Instruments instruments(queue);
  const DeviceTensor tensor({"", DataType::fp32, 1, 1 << 20}, 0, queue.stream());
  const auto hash_of_draw = [&](std::uint64_t seed) {
    instruments.fill(tensor, {}, {}, seed);
    return instruments.hash(tensor, 0)();
  };
  const std::uint64_t first = hash_of_draw(1);
  if (hash_of_draw(2) == first || hash_of_draw(1) != first) {
    throw Unavailable("it no longer computes correctly");
  }
}

}  // namespace tuner::harness
