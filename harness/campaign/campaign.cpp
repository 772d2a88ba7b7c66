#include "harness/campaign/campaign.hpp"

#include <algorithm>
#include <future>

#include "harness/campaign/campaign_file.hpp"

namespace tuner::harness {
namespace {

/// A kill loses at most so much of the time that the campaign has run.
constexpr std::chrono::seconds heartbeat{10};
/// No budget of time stops a confirmation, and a fault can run through a whole line of work.
constexpr int most_confirmations = 5;

}  // namespace

Campaign::Campaign(const Examiner& examiner, Store& store, const Setup& setup, Onlooker onlooker)
    : executor_(examiner.executor()),
      store_(store),
      ledger_(store.file(), setup.budget, setup.agent.model.prices),
      journal_(store, ledger_, onlooker.say),
      bench_(examiner, store, ledger_, setup, std::move(onlooker)) {}

std::optional<Ending> Campaign::attempt(const std::function<void()>& work) {
  const std::scoped_lock turn(bench_.turn());
  try {
    work();
    return std::nullopt;
  } catch (const agent::Paused& pause) {
    return Ending{
        pause.until == agent::Paused::Until::answer ? Ending::Kind::waiting : Ending::Kind::spent,
        pause.what()};
  } catch (const Unavailable& error) {
    return Ending{Ending::Kind::outage, error.what()};
  } catch (...) {
    bench_.halt();
    throw;
  }
}

std::optional<Ending> Campaign::step(
    const std::function<void(agent::Bench&, agent::Journal&)>& work) {
  return attempt([&] {
    if (!bench_.judge_seed()) {
      throw agent::Paused(agent::Paused::Until::more_budget, "the seed failed");
    }
    bench_.drop_refuted_leader();
    work(bench_, journal_);
  });
}

Ending Campaign::run_lanes(const agent::Agent& agent) {
  const auto run_lane = [&](int lane) {
    Ending gave_up;
    Ending ending =
        attempt([&] { gave_up.reason = agent.run(bench_, journal_, lane); }).value_or(gave_up);
    if (ending.kind == Ending::Kind::outage) attempt([&] { bench_.halt(); });
    return ending;
  };
  std::vector<std::future<Ending>> lanes(static_cast<std::size_t>(agent.lanes()));
  for (int number = 0; std::future<Ending>& lane : lanes) {
    lane = std::async(std::launch::async, run_lane, number++);
  }
  std::vector<Ending> endings;
  for (std::future<Ending>& lane : lanes) {
    while (lane.wait_for(heartbeat) != std::future_status::ready) {
      attempt([&] { store_.file().transact([] {}); });
    }
    endings.push_back(lane.get());
  }
  return std::ranges::max(endings, {}, &Ending::kind);
}

Ending Campaign::run(const agent::Agent& agent) {
  Ending ending;
  for (int tries = 0; tries < most_confirmations; ++tries) {
    const std::optional<Ending> without_seed = step([](agent::Bench&, agent::Journal&) {});
    // After a refutation the agent has another turn: its target may no longer be reached.
    if (ending.is_final()) ending = without_seed ? *without_seed : run_lanes(agent);
    if (ending.kind == Ending::Kind::waiting) break;
    const std::optional<Ending> unconfirmed = attempt([&] { bench_.confirm_leader(); });
    if (unconfirmed && unconfirmed->kind > ending.kind) ending = *unconfirmed;
    if (!refutes_leader(store_.confirmation())) break;
  }
  if (ending.kind != Ending::Kind::outage) executor_.tidy_up();
  store_.finish(ending.reason);
  return ending;
}

}  // namespace tuner::harness
