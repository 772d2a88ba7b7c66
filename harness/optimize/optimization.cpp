#include "harness/optimize/optimization.hpp"

#include <algorithm>

#include "harness/export/pytorch_package.hpp"
#include "platform/json.hpp"
#include "platform/stored_json.hpp"

namespace tuner::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Prospect, name, kind, function, line, is_backward, is_compiled,
                                   operators, calls, eager_microseconds, least_microseconds)
TUNER_JSON(Prospects, prospects, refusals)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutputCheck, compared, mismatch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EndToEnd, iterations, left_out, outputs, microseconds_without,
                                   microseconds_with, is_by_step, package)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunTime, run_microseconds, step_microseconds, steps,
                                   launches_in_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunPair, without, with)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckProgress, gpu, so_far, next, pairs)
// NOLINTNEXTLINE(misc-use-internal-linkage): nlohmann::json finds these by ADL.
TUNER_VERSIONED_JSON(Optimization, "optimization", 1, program, working_folder, most_tasks, profile,
                     run_seconds, found, refusal, end_to_end, unfinished_check)

std::vector<std::string> EndToEnd::kept() const {
  std::vector<std::string> names;
  for (const auto& [name, iteration] : iterations) {
    if (!left_out.contains(name)) names.push_back(name);
  }
  return names;
}

std::optional<Interval> EndToEnd::speedup() const {
  if (microseconds_with.size() < 2 || microseconds_with.size() != microseconds_without.size()) {
    return std::nullopt;
  }
  ShapeTimes times;
  times.reference = microseconds_without;
  times.candidates = {microseconds_with};
  return speedup_over_reference({times}, 0);
}

const Prospect& Optimization::prospect(const std::string& task) const {
  if (found) {
    const auto named = std::ranges::find(found->prospects, task, &Prospect::name);
    if (named != found->prospects.end()) return *named;
  }
  throw InputError(std::string(optimization_file_name) + ": damaged: " + task + " is no prospect");
}

std::string Optimization::package_name() const {
  for (std::size_t at = 0; at < program.size(); ++at) {
    const bool is_module = at > 0 && program[at - 1] == "-m";
    if (is_module || program[at].ends_with(".py")) {
      return "tuned_" + as_identifier(is_module ? program[at] : Path(program[at]).stem().string());
    }
  }
  return "tuned_program";
}

bool holds_optimization(const Path& folder) { return is_there(folder / optimization_file_name); }

Optimization read_optimization(const Path& folder) {
  const Path file = folder / optimization_file_name;
  auto optimization = read_stored_json<Optimization>(file);
  if (optimization.program.empty()) throw InputError(file.string() + ": damaged: no program");
  return optimization;
}

void write_optimization(const Path& folder, const Optimization& optimization) {
  write_file(folder / optimization_file_name, dump(optimization) + '\n');
}

}  // namespace tuner::harness
