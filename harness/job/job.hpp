// All GPU work is a job: a self-contained request that yields one answer.
#pragma once

#include <algorithm>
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

/// Only a candidate in the language `plan` has plans, and only one in CUDA or HIP has a cubin. The
/// others are built and recorded on the GPU's machine.
struct BuiltCandidate {
  Bytes cubin;
  std::vector<Plan> plans;  ///< One for each case.
  std::string source{};
  agent::KnobValues knobs{};
  std::string ptx{};  ///< Sent to the worker only for the tracer `ptx`.
  /// If set, the candidate was already judged as this iteration, and is only timed beside the
  /// others. It comes last in the job.
  std::optional<int> incumbent{};
  std::string log{};  ///< The compiler's output. It is not sent to the worker.
  Language language = Language::plan;
  bool may_call_libraries = false;
};

/// How much a trace holds beyond its totals.
enum class Depth : std::uint8_t {
  brief,    ///< A few blocks of one SM, and sampled stall reasons.
  sampled,  ///< The same. In release 0.1, `brief` had no stall reasons.
  full,     ///< Adds everything that `tuner trace` keeps.
};

constexpr auto names(Depth /*tag*/) { return std::array{"brief", "sampled", "full"}; }

/// Data that the reference caches, such as its fastest plan. Keys are shape indices, and values are
/// compressed and base64-encoded.
using Memos = std::map<std::string, std::string>;

struct Job {
  /// A hash of sources, knobs and shapes. It omits binaries, so a recording works with any toolkit.
  std::string key{};
  std::string id{};        ///< Unique across all campaigns.
  std::string campaign{};  ///< Jobs with the same campaign id share their memos. May be empty.
  DataType dtype = DataType::fp32;
  std::vector<Case> cases;
  double tolerance = 0;
  Method method{};
  agent::KnobValues default_knobs{};  ///< A command task's reference runs with these.
  int launch_timeout_seconds = 0;
  std::uint64_t input_seed = 0;  ///< The secret that generates all inputs and hidden shapes.
  int rounds = 0;
  bool until_precise = false;  ///< Adds `rounds` more rounds while `wants_more_rounds` is true.
  bool sanitize = false;       ///< Runs compute-sanitizer on `challenger()`.
  TracerChoice tracer{};
  bool trace_candidate = false;  ///< Traces the first candidate.
  bool trace_reference = false;
  Depth depth = Depth::brief;
  std::vector<BuiltCandidate> candidates{};
  bool times_all_distributions = false;
  bool returns_memos = false;
  /// These come from the campaign's first job, so that every machine times the same algorithm.
  Memos memos{};
  /// These run on the first candidate's traces, before the experiments that its findings call for.
  std::vector<tracer::ExperimentRequest> experiments{};
  /// If the candidate only stands for the reference, torch.compile's code is tried in its place.
  bool generates_seed = false;
  bool is_sweep = false;  ///< Each candidate gets an answer of its own, in `Answer::points`.
  std::uint64_t memory_bytes = 0;  ///< An estimate for its tensors on the GPU; 0 if unknown.

  bool has_recorded_candidate() const {
    return std::ranges::any_of(candidates, is_recorded, &BuiltCandidate::language);
  }

  /// Returns the candidate under test: the first if the job has an incumbent, otherwise the last.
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
  /// If the task has several references, the time of each in microseconds when one was chosen.
  std::map<std::string, double> reference_choices{};
  int calls_per_sample = 1;  ///< If several, each sample is their mean time in one graph.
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
  std::size_t launches = 1;  ///< How many the text describes, if that is known.
};

struct GeneratedSeed {
  std::string source;
  std::vector<agent::Knob> knobs;

  agent::Candidate candidate() const;
};

struct Answer {
  Verdict verdict = Verdict::correct;
  std::string reason;
  std::string reference;  ///< The reference's name, with the version that was loaded.
  double worst_error = 0;
  double error_bound = 0;  ///< The bound on the timed distribution.
  /// The most that an error took of its bound, on any output and distribution.
  double share_of_bound = 0;
  std::string timer;
  /// What the sanitizer checked, or why it did not; empty if not requested.
  std::string sanitizer;
  std::string confinement;
  /// The candidate's host code ran in the timer's process, as in release 0.1's command tasks.
  bool less_trusted = false;
  std::uint64_t input_seed = 0;
  std::vector<std::string> hidden_shapes;
  std::optional<int> incumbent;  ///< The last candidate's iteration, if it is an incumbent.
  /// Unset if the worker died during the timed calls.
  std::optional<std::size_t> failed_candidate;
  std::vector<ShapeTimes> times;  ///< On the first distribution, which gives the score.
  std::vector<DistributionTimes> other_distributions;
  bool timed_all_distributions = false;
  std::optional<Sharing> sharing;  ///< Unset in answers from release 0.1.
  Memos memos;
  std::vector<ShapeTrace> traces;
  std::vector<ShapeProfile> profiles;
  std::vector<std::string> tracing_problems;
  std::uint32_t sites_spliced = 0;  ///< Distinct probe sites in the first candidate's kernels.
  double seconds = 0;               ///< The job's wall time, including start-up.
  std::optional<tracer::Chip> chip;
  double compile_seconds = 0;  ///< The part of `seconds` that candidates took to compile.
  std::optional<GeneratedSeed>
      generated_seed;  ///< What was judged in place of the job's candidate.
  /// The challenger's `JudgedLaunches`, packed. Empty if `export` can make them from its plan.
  std::string launches;
  std::vector<Answer> points;
};

/// `Answer::sanitizer` holds this if both tools finished and found nothing. Stored campaigns
/// contain this string, so it must not change.
constexpr const char* sanitizer_clean = "memcheck clean; racecheck clean";
/// Follows it if racecheck watched only some blocks.
constexpr const char* in_outer_blocks = " in the first and the last block of each launch";

inline bool passed_sanitizer(const Answer& answer) {
  return answer.verdict == Verdict::correct && answer.sanitizer.starts_with(sanitizer_clean);
}

inline Answer failure(Verdict verdict, std::string reason) {
  Answer answer;
  answer.verdict = verdict;
  answer.reason = std::move(reason);
  return answer;
}

/// Writes job.json and the cubins. The executor adds plugin.so, and the worker adds answer.json.
void write_job(const Job& job, const Path& folder);
Job read_job(const Path& folder);

/// Throws InputError if the text is not a valid plan.
Plan parse_plan(const std::string& text);

void to_json(nlohmann::json& json, const Gpu& value);
void from_json(const nlohmann::json& json, Gpu& value);
void to_json(nlohmann::json& json, const GeneratedSeed& value);
void from_json(const nlohmann::json& json, GeneratedSeed& value);
void to_json(nlohmann::json& json, const Job& value);
void from_json(const nlohmann::json& json, Job& value);
void to_json(nlohmann::json& json, const Answer& value);
void from_json(const nlohmann::json& json, Answer& value);

}  // namespace tuner::harness
