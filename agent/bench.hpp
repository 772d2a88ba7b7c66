// Where an agent builds, measures and inspects candidates.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <stdexcept>

#include "agent/candidate.hpp"

namespace tuner::agent {

/// The campaign cannot go on now. Whatever step this breaks off is taken again by `resume`.
class Paused : public std::runtime_error {
 public:
  enum class Until : std::uint8_t {
    more_budget,
    answer,  ///< Someone must carry a job to a GPU, or a request to a model.
  };

  Paused(Until what, const std::string& reason) : std::runtime_error(reason), until(what) {}

  Until until;
};

struct Submission {
  /// Names the step that submits it. A key that was judged before gets that result, at no cost.
  std::string key;
  Candidate candidate;
  std::string hypothesis;
  std::optional<double> predicted_gain_percent{};
  int parent = 0;
  std::optional<int> lineage{};  ///< Nothing begins a new one.
};

/// One iteration, in brief. The seed is number 0.
struct Trial {
  int number = 0;
  int parent = 0;
  int lineage = 0;  ///< The number of its lineage's first iteration.
  std::string source_sha256;
  KnobValues knobs;
  std::string hypothesis;  ///< Its start.
  std::optional<double> predicted_gain_percent;
  std::string verdict;
  std::string complaint;        ///< One line, if it failed.
  std::optional<double> score;  ///< Speed-up over the reference; none if it failed.
  std::map<std::string, double> stall_shares;
};

using History = std::deque<Trial>;

/// A setting of knobs that was checked and timed, but is no iteration.
struct SweepPoint {
  KnobValues knobs;
  std::optional<double> score;
  std::string complaint;
};

struct CodeQuery {
  std::string kernel;  ///< Empty for the first.
  std::uint32_t from_offset = 0;
  std::optional<std::uint32_t> to_offset;
};

struct TraceQuery {
  int iteration = 0;
  bool of_reference = false;
  std::string shape;  ///< Empty for the weakest.
  std::string role;
  std::string phase;
  std::optional<std::uint32_t> block;
  std::optional<double> from_microseconds;
  std::optional<double> to_microseconds;
};

struct Briefing {
  std::string task;
  std::vector<Knob> knobs;
  bool has_traces = true;
  bool traces_are_spliced = true;  ///< Otherwise they are of a recompiled kernel.
  bool is_project = false;
  bool is_amd = false;
  bool can_sweep = true;       ///< The budget has sweep points.
  std::string architecture{};  ///< What candidates are compiled for: "sm_90a", "gfx942".
};

/// A question that makes no sense throws InputError.
class Bench {
 public:
  virtual ~Bench() = default;

  virtual const Briefing& briefing() const = 0;
  virtual const History& history() const = 0;
  virtual Candidate candidate(int iteration) const = 0;
  virtual std::string report(int iteration) const = 0;

  virtual int iterations_left() const = 0;

  /// Throws Paused if a budget is used up, or the campaign has reached its end.
  virtual void require_budget() const = 0;

  /// Returns their numbers. They are built and judged side by side, and numbered in order.
  virtual std::vector<int> submit(const std::vector<Submission>& submissions) = 0;

  /// `key` works like a submission's.
  virtual std::vector<SweepPoint> sweep(const std::string& key,
                                        const std::vector<Candidate>& candidates) = 0;

  // These four answer in words, and use no GPU.
  virtual std::string build(const Candidate& candidate) = 0;
  virtual std::string disassemble(const Candidate& candidate, const CodeQuery& query) = 0;
  virtual std::string query_trace(const TraceQuery& query) const = 0;
  /// Without `other`, with the reference.
  virtual std::string compare(int iteration, std::optional<int> other,
                              const std::string& shape) const = 0;

  /// Lets other lanes run during slow work, which must not touch the bench or the journal.
  virtual void meanwhile(const std::function<void()>& work) = 0;
};

}  // namespace tuner::agent
