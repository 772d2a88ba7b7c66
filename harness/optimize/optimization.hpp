// optimization.json holds all that `tuner optimize` has found, apart from its campaigns.
// docs/reference/formats.md has the JSON.
#pragma once

#include <map>

#include "harness/job/statistics.hpp"
#include "harness/suite/suite_file.hpp"
#include "tracer/profile/profile.hpp"

namespace tuner::harness {

/// python/hooks/tuner_hooks/prospects.py writes these.
struct Prospect {
  std::string name;
  std::string kind;  ///< "operator", "chain" or "module".
  std::string function;
  std::string line;
  bool is_backward = false;
  bool is_compiled = false;  ///< The program runs all of its calls under torch.compile.
  std::vector<std::string> operators;
  std::uint64_t calls = 0;
  double eager_microseconds = 0;
  double least_microseconds = 0;
};

struct Prospects {
  std::vector<Prospect> prospects;
  std::map<std::string, std::string> refusals;  ///< Why a function is not replaced, by its name.
};

void from_json(const nlohmann::json& json, Prospects& value);
void to_json(nlohmann::json& json, const Prospects& value);

struct OutputCheck {
  std::size_t compared = 0;
  std::string mismatch{};  ///< Describes the first tensor that is out of bounds.

  /// Returns nullopt if nothing could be compared.
  std::optional<bool> matches() const {
    return mismatch.empty() && compared == 0 ? std::nullopt : std::optional(mismatch.empty());
  }
};

/// The result of running the whole program with and without the winners.
struct EndToEnd {
  std::map<std::string, int> iterations;          ///< Of each winner that was tried, by its task.
  std::map<std::string, std::string> left_out{};  ///< Why, by task.
  /// The figures below are from the last set of winners that was tried.
  OutputCheck outputs{};
  Samples microseconds_without{};
  Samples microseconds_with{};
  bool is_by_step = true;  ///< If not, the times are of whole runs.
  std::string package{};   ///< A folder in the optimization's. Empty if no winner is kept.

  std::vector<std::string> kept() const;
  std::optional<Interval> speedup() const;
};

struct RunTime {
  double run_microseconds = 0;
  double step_microseconds = 0;
  std::size_t steps = 0;  ///< With the warm-up. 0 if no loop repeats.
  std::map<std::string, std::size_t> launches_in_step{};  ///< By the kernel's name.
};

struct RunPair {
  RunTime without;
  RunTime with;
};

enum class CheckStage : std::uint8_t { outputs, worth, gain };

constexpr auto names(CheckStage /*tag*/) { return std::array{"outputs", "worth", "gain"}; }

/// All that is needed to go on with an end-to-end check that was stopped.
struct CheckProgress {
  std::string gpu{};
  EndToEnd so_far{};
  CheckStage next = CheckStage::outputs;
  std::vector<RunPair> pairs{};
};

struct Optimization {
  std::vector<std::string> program;
  std::string working_folder;
  std::size_t most_tasks = 0;
  std::optional<tracer::Profile> profile{};
  double run_seconds = 0;
  std::optional<Prospects> found{};
  std::string refusal{};                 ///< Why the program cannot be optimized.
  std::optional<EndToEnd> end_to_end{};  ///< From the last check that ran to its end.
  std::optional<CheckProgress> unfinished_check{};

  /// Throws InputError if there is none of that name.
  const Prospect& prospect(const std::string& task) const;

  /// "tuned_train" for `python train.py`.
  std::string package_name() const;
};

constexpr const char* optimization_file_name = "optimization.json";
constexpr const char* generated_sites_file = "sites.py";
constexpr const char* program_logs_folder = "logs";

bool holds_optimization(const Path& folder);
Optimization read_optimization(const Path& folder);
void write_optimization(const Path& folder, const Optimization& optimization);

}  // namespace tuner::harness
