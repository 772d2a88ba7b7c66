// All GPU work is a job: a question that stands by itself, and its answer.
#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <tuner/v1/candidate.hpp>
#include <vector>

#include "agent/interface/verdict.hpp"
#include "harness/config/tracer_choice.hpp"
#include "harness/job/gpu.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/vendor.hpp"
#include "platform/medians.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::harness {

/// The name that a candidate has in messages and in line tables.
constexpr const char* candidate_file = "kernel.cu";

/// That of a command task has only source and knobs.
struct BuiltCandidate {
  Bytes cubin;
  std::vector<Plan> plans;  ///< One for each case.
  std::string source{};     ///< The text of `candidate_file`.
  agent::KnobValues knobs{};
  std::string ptx{};  ///< It travels only for the tracer `ptx`.
  /// The iteration that it is, if it was judged before, and is here only to be raced. It comes
  /// last.
  std::optional<int> incumbent{};
  std::string log{};  ///< The compiler's. It does not travel.
};

/// How much a trace holds beyond its totals.
enum class Depth : std::uint8_t {
  brief,    ///< A few blocks of one SM.
  sampled,  ///< Stall reasons too.
  full,     ///< And all that `tuner trace` keeps.
};

constexpr auto names(Depth /*tag*/) { return std::array{"brief", "sampled", "full"}; }

/// What the reference has kept, such as its fastest plan: compressed and in base64, by the number
/// of the shape.
using Memos = std::map<std::string, std::string>;

struct Job {
  /// Made of sources, knobs and shapes, not of binaries, so a recording outlives its toolkit.
  std::string key{};
  std::string id{};        ///< No other job of any campaign has it.
  std::string campaign{};  ///< Its jobs share their memos. Empty for none.
  DataType dtype = DataType::fp32;
  std::vector<Case> cases;
  double tolerance = 0;
  Method method{};
  agent::KnobValues default_knobs{};  ///< For a command task's reference.
  int launch_timeout_seconds = 0;
  std::uint64_t input_seed = 0;  ///< A secret, from which all its inputs and hidden shapes come.
  int rounds = 0;
  bool until_precise = false;  ///< Play as many again, while `wants_more_rounds`.
  bool sanitize = false;       ///< The challenger.
  TracerChoice tracer{};
  bool trace_candidate = false;  ///< The first.
  bool trace_reference = false;
  Depth depth = Depth::brief;
  std::vector<BuiltCandidate> candidates{};
  bool times_all_distributions = false;
  bool returns_memos = false;
  /// From the campaign's first job, so that every machine times the same algorithm.
  Memos memos{};

  /// The entrant that is to win: the first beside an incumbent, or else the last.
  std::size_t challenger() const { return candidates.back().incumbent ? 0 : candidates.size() - 1; }
};

using agent::Verdict;

/// Each sample is the time of one call in microseconds, and there is one for each round.
struct ShapeTimes {
  std::string shape;
  double operations = 0;
  std::string reference_algorithm;
  Samples reference;
  std::vector<Samples> candidates;
  std::vector<double> megahertz{};  ///< The SM clock after each call, in the order of the calls.
  double weight = 1;
  std::optional<double> max_regression_percent{};
};

struct DistributionTimes {
  std::string distribution;
  std::vector<ShapeTimes> times;
  double max_regression_percent = usual_regression_percent;
};

/// Whether another process used the GPU during a job.
enum class Sharing : std::uint8_t { alone, shared, unknown };

constexpr auto names(Sharing /*tag*/) { return std::array{"alone", "shared", "unknown"}; }

struct ShapeTrace {
  std::string shape;
  bool of_reference = false;
  tracer::Trace trace;
};

/// What an outside profiler printed.
struct ShapeProfile {
  std::string shape;
  bool of_reference = false;
  std::string text;
};

struct Answer {
  Verdict verdict = Verdict::correct;
  std::string reason;
  std::string reference;  ///< With the version that was loaded.
  double worst_error = 0;
  double error_bound = 0;  ///< On the timed distribution.
  std::string timer;
  std::string sanitizer;  ///< What it checked, or why it did not; empty if it was not asked.
  std::string confinement;
  bool less_trusted = false;  ///< The candidate's host code ran beside the timer.
  std::uint64_t input_seed = 0;
  std::vector<std::string> hidden_shapes;
  std::optional<int> incumbent;                 ///< The iteration that the last entrant is.
  std::optional<std::size_t> failed_candidate;  ///< Unless the worker died among timed calls.
  std::vector<ShapeTimes> times;  ///< On the first distribution, which gives the score.
  std::vector<DistributionTimes> other_distributions;
  bool timed_all_distributions = false;
  std::optional<Sharing> sharing;  ///< Nothing in the answers of the release 0.1.
  Memos memos;
  std::vector<ShapeTrace> traces;
  std::vector<ShapeProfile> profiles;
  std::vector<std::string> tracing_problems;
  std::uint32_t sites_spliced = 0;  ///< In the first entrant's kernels, each counted once.
  double seconds = 0;               ///< The worker's whole life.
  std::optional<tracer::Chip> chip;
};

/// What `Answer::sanitizer` holds if both tools ran to their end and found nothing. Stored
/// campaigns hold this text.
constexpr const char* sanitizer_clean = "memcheck clean; racecheck clean";

inline bool passed_sanitizer(const Answer& answer) {
  return answer.verdict == Verdict::correct && answer.sanitizer == sanitizer_clean;
}

inline Answer failure(Verdict verdict, std::string reason) {
  Answer answer;
  answer.verdict = verdict;
  answer.reason = std::move(reason);
  return answer;
}

/// The job as a folder of job.json and cubins. The executor adds plugin.so; the worker,
/// answer.json.
void write_job(const Job& job, const Path& folder);
Job read_job(const Path& folder);

/// Throws InputError if the text is no plan.
Plan parse_plan(const std::string& text);

void to_json(nlohmann::json& json, const Gpu& value);
void from_json(const nlohmann::json& json, Gpu& value);
void to_json(nlohmann::json& json, const Job& value);
void from_json(const nlohmann::json& json, Job& value);
void to_json(nlohmann::json& json, const Answer& value);
void from_json(const nlohmann::json& json, Answer& value);

}  // namespace tuner::harness
