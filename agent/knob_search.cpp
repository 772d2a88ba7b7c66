#include "agent/knob_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "agent/knob_effects.hpp"
#include "platform/json.hpp"

namespace tuner::agent {
namespace {

/// Gives a knob some priority even if the report shows none of the stall causes that it relieves.
constexpr double least_share = 0.01;

struct Move {
  int parent = 0;
  std::string knob;
  std::int64_t value = 0;
  double promise = 0;
  std::string hypothesis;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Move, parent, knob, value, promise, hypothesis)

/// A batch is stored before it is submitted, because choosing again after a restart could give
/// different moves once part of the batch has been judged.
struct Batch {
  std::size_t first_number = 0;
  std::vector<Move> moves;
};

TUNER_VERSIONED_JSON(Batch, "search", 1, first_number, moves)

KnobValues after(KnobValues knobs, const std::string& knob, std::int64_t value) {
  knobs[knob] = value;
  return knobs;
}

/// The share of a kernel's time that a move may save.
struct Relief {
  double share = least_share;
  std::string reason{};  ///< The end of the move's hypothesis.
};

/// A name that is both a kind of phase and a cause stands for the kind of phase.
Relief declared_relief(const Trial& from, const Knob& knob) {
  std::map<std::string, double> shares = from.stall_shares;
  if (from.cause_gains) shares.insert(from.cause_gains->begin(), from.cause_gains->end());
  Relief relief;
  std::pair<double, std::string> largest{0, ""};
  for (const std::string& cause : knob.relieves) {
    const auto share = shares.find(cause);
    if (share == shares.end()) continue;
    relief.share += share->second;
    largest = std::max(largest, {share->second, cause});
  }
  if (largest.first > 0) {
    relief.reason = fmt::format(", as {} takes {:.0f}%", largest.second, 100 * largest.first);
  }
  return relief;
}

/// The search derives all its state from the history.
class Search {
 public:
  Search(const std::vector<Knob>& knobs, const History& history)
      : knobs_(knobs), history_(history) {}

  /// Returns no moves once every reachable combination has been tried.
  std::vector<Move> choose(int count) {
    for (; learnt_ < history_.size(); ++learnt_) learn(history_[learnt_]);
    for (; !open_.empty(); open_.erase(open_.begin())) {
      std::vector<Move> moves = best_moves(*open_.begin()->second, count);
      if (!moves.empty()) return moves;
    }
    return {};
  }

 private:
  void learn(const Trial& trial) {
    tried_.insert(trial.knobs);
    if (trial.score) open_.emplace(*trial.score, &trial);
    const Trial& parent = history_.at(static_cast<std::size_t>(trial.parent));
    effects_.learn(parent, trial);
    const double gain = trial.score.value_or(0) / parent.score.value_or(1);
    for (const auto& [knob, before] : parent.knobs) {
      if (trial.knobs.at(knob) == before) continue;
      gains_[{knob, trial.knobs.at(knob)}] = gain;
      if (gain > 1) gains_[{knob, before}] = 1 / gain;
    }
  }

  /// Returns a priority factor. A change tends to help or hurt as it did on other candidates.
  double experience(const std::string& knob, std::int64_t value) const {
    const auto found = gains_.find({knob, value});
    if (found == gains_.end()) return 1;
    if (found->second > 1.005) return 10;
    return found->second > 0.98 ? 0.2 : 0.02;
  }

  Relief inferred_relief(const Trial& from, const std::string& knob, bool raises) const {
    Relief relief;
    double largest = 0;
    double net = 0;
    for (const auto& [cause, gain] : from.cause_gains.value_or(CauseGains())) {
      const double share = gain * effects_.relief_by_raising(knob, cause) * (raises ? 1 : -1);
      net += share;
      if (share <= largest) continue;
      largest = share;
      relief.reason = fmt::format(", as {} could gain {:.0f}%", cause, 100 * gain);
    }
    // A move that should make things worse comes after those of which nothing is known.
    if (net < 0) return {least_share / 2, ""};
    relief.share += net;
    return relief;
  }

  Move weigh(const Trial& from, const Knob& knob, std::int64_t value) const {
    const std::int64_t current = from.knobs.at(knob.name);
    const Relief relief = knob.relieves.empty() ? inferred_relief(from, knob.name, value > current)
                                                : declared_relief(from, knob);
    const auto steps =
        std::abs(std::ranges::find(knob.values, value) - std::ranges::find(knob.values, current));
    return {from.number, knob.name, value,
            relief.share * experience(knob.name, value) / static_cast<double>(steps),
            fmt::format("{} {} -> {}{}", knob.name, current, value, relief.reason)};
  }

  /// Returns the most promising untried value of each knob, best first.
  std::vector<Move> best_moves(const Trial& from, int count) const {
    std::vector<Move> moves;
    for (const Knob& knob : knobs_) {
      std::vector<Move> options;
      for (const std::int64_t value : knob.values) {
        if (!tried_.contains(after(from.knobs, knob.name, value))) {
          options.push_back(weigh(from, knob, value));
        }
      }
      if (!options.empty()) moves.push_back(std::ranges::max(options, {}, &Move::promise));
    }
    std::ranges::sort(moves, {},
                      [](const Move& move) { return std::pair(-move.promise, move.knob); });
    if (std::cmp_greater(moves.size(), count)) moves.erase(moves.begin() + count, moves.end());
    return moves;
  }

  const std::vector<Knob>& knobs_;
  const History& history_;
  std::size_t learnt_ = 0;
  std::set<KnobValues> tried_;
  std::multimap<double, const Trial*, std::greater<>> open_;  ///< By score, best first.
  std::map<std::pair<std::string, std::int64_t>, double> gains_;
  KnobEffects effects_;
};

class SearchProposer : public Proposer {
 public:
  SearchProposer(Environment& environment, Journal& journal, int batch_size)
      : environment_(environment),
        journal_(journal),
        batch_size_(batch_size),
        search_(environment.briefing().knobs, environment.history()) {
    if (const auto stored = journal.state(0)) batch_ = parse_json(*stored).get<Batch>();
  }

  OrStop<Proposal> propose() override {
    if (auto stop = environment_.find_stop()) return *stop;
    const std::size_t next = environment_.history().size();
    if (next >= batch_.first_number + batch_.moves.size()) {
      batch_ = {next, search_.choose(batch_size_)};
      if (batch_.moves.empty()) {
        return Stop{Stop::Kind::agent_done, "no untried knob setting is left"};
      }
      journal_.add({0, dump(batch_)});
    }
    return rest_of_batch();
  }

 private:
  /// Returns as many of the moves that are not yet judged as the budget allows.
  Proposal rest_of_batch() const {
    Proposal proposal;
    for (std::size_t number = environment_.history().size();
         number < batch_.first_number + batch_.moves.size() &&
         std::ssize(proposal.submissions) < environment_.iterations_left();
         ++number) {
      const Move& move = batch_.moves[number - batch_.first_number];
      Candidate candidate = environment_.candidate(move.parent);
      candidate.knobs[move.knob] = move.value;
      proposal.submissions.push_back({fmt::format("search-{}", number), candidate, move.hypothesis,
                                      std::nullopt, move.parent, 0});
    }
    return proposal;
  }

  Environment& environment_;
  Journal& journal_;
  int batch_size_;
  Search search_;
  Batch batch_;
};

}  // namespace

std::unique_ptr<Proposer> KnobSearch::make_proposer(Environment& environment, Journal& journal,
                                                    int /*index*/) const {
  return std::make_unique<SearchProposer>(environment, journal, batch_);
}

}  // namespace tuner::agent
