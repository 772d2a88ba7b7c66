#include "agent/knob_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

namespace tuner::agent {
namespace {

/// Keeps knobs in play whose causes the report does not show.
constexpr double least_share = 0.01;

struct Point {
  KnobValues knobs;
  double score;
  std::map<std::string, double> stall_shares;
};

struct Move {
  std::string knob;
  std::int64_t value;
  double promise;
  std::string hypothesis;
};

class Search {
 public:
  explicit Search(const Briefing& briefing) : briefing_(briefing), tried_{briefing.seed.knobs} {
    keep(briefing.seed.knobs, briefing.seed_feedback);
  }

  /// Returns false once every reachable combination is tried.
  bool step(Bench& bench, int batch) {
    for (const auto& [score, point] : points_) {
      const std::vector<Move> moves = best_moves(point, batch);
      if (moves.empty()) continue;
      try_moves(bench, point, moves);
      return true;
    }
    return false;
  }

 private:
  static KnobValues after(KnobValues knobs, const std::string& knob, std::int64_t value) {
    knobs[knob] = value;
    return knobs;
  }

  void keep(const KnobValues& knobs, const Feedback& feedback) {
    if (!feedback.score) return;
    points_.emplace(*feedback.score, Point{knobs, *feedback.score, feedback.stall_shares});
  }

  /// A change that helped elsewhere is likely to help here, and one that hurt, to hurt.
  double experience(const std::string& knob, std::int64_t value) const {
    const auto found = gains_.find({knob, value});
    if (found == gains_.end()) return 1;
    if (found->second > 1.005) return 10;
    return found->second > 0.98 ? 0.2 : 0.02;
  }

  Move weigh(const Point& from, const Knob& knob, std::int64_t value) const {
    std::pair<double, std::string> largest{0, ""};
    double relieved = least_share;
    for (const std::string& cause : knob.relieves) {
      const auto share = from.stall_shares.find(cause);
      if (share == from.stall_shares.end()) continue;
      relieved += share->second;
      largest = std::max(largest, {share->second, cause});
    }
    const std::int64_t current = from.knobs.at(knob.name);
    const auto steps =
        std::abs(std::ranges::find(knob.values, value) - std::ranges::find(knob.values, current));
    std::string hypothesis = fmt::format("{} {} -> {}", knob.name, current, value);
    if (largest.first > 0) {
      hypothesis += fmt::format(", as {} takes {:.0f}%", largest.second, 100 * largest.first);
    }
    return {knob.name, value, relieved * experience(knob.name, value) / static_cast<double>(steps),
            hypothesis};
  }

  /// The most promising untried value of each knob, best first.
  std::vector<Move> best_moves(const Point& from, int count) const {
    std::vector<Move> moves;
    for (const Knob& knob : briefing_.knobs) {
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

  void try_moves(Bench& bench, const Point& from, const std::vector<Move>& moves) {
    std::vector<Submission> submissions;
    for (const Move& move : moves) {
      const KnobValues knobs = after(from.knobs, move.knob, move.value);
      tried_.insert(knobs);
      submissions.push_back({{briefing_.seed.source, knobs}, move.hypothesis});
    }
    const std::vector<Feedback> results = bench.submit(submissions);
    for (std::size_t index = 0; index < moves.size(); ++index) {
      const Move& move = moves[index];
      const std::optional<double> score = results[index].score;
      gains_[{move.knob, move.value}] = score.value_or(0) / from.score;
      if (score && *score > from.score) {
        gains_[{move.knob, from.knobs.at(move.knob)}] = from.score / *score;
      }
      keep(submissions[index].candidate.knobs, results[index]);
    }
  }

  const Briefing& briefing_;
  std::set<KnobValues> tried_;
  std::multimap<double, Point, std::greater<>> points_;  ///< By score, best first.
  std::map<std::pair<std::string, std::int64_t>, double> gains_;
};

}  // namespace

std::string KnobSearch::run(const Briefing& briefing, Bench& bench) {
  Search search(briefing);
  while (bench.iterations_left() > 0) {
    if (!search.step(bench, std::min(batch_, bench.iterations_left()))) {
      return "no untried knob setting is left";
    }
  }
  return "all iterations are used";
}

}  // namespace tuner::agent
