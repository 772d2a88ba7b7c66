// The causes that a launch's counts point to, before any experiment.
#pragma once

#include "tracer/causes/cause.hpp"
#include "tracer/causes/workload.hpp"

namespace tuner::tracer {

struct Suspect {
  Cause cause = Cause::math;
  double estimated_share = 0;  ///< The gain, by a model of the counts.
  /// An experiment removes more than a repair can, such as a load and not just its waste. So a
  /// measured gain counts only up to this.
  double largest_share = 1;
  double repairable_share = 1;  ///< Of what the experiment removes.
  std::string evidence{};
  const InstructionCounts* worst = nullptr;
  std::optional<Experiment> experiment{};  ///< Not yet run.
};

/// Returns nothing if most of the cost lies in instructions that steer, which no edit may touch.
std::optional<Experiment> experiment_on(const Workload& work, const Instructions& code,
                                        std::string subject, std::string condition,
                                        Edit edit = Edit::remove);

/// The subjects of the two experiments that split a kernel's time between memory and arithmetic.
constexpr const char* global_memory_subject = "global_memory";
constexpr const char* arithmetic_subject = "arithmetic";

std::vector<Experiment> splitting_experiments(const Workload& work);

/// Stands for one of those in a suspect. It edits nothing, so it is not run again.
inline Experiment splitting_experiment(const char* subject) {
  return {.subject = subject, .condition = "", .offsets = {}};
}

/// The share of the time that goes if global memory is free: measured, or else modelled.
double global_memory_share(const Workload& work);

/// Whether enough data is loaded often enough for `Metrics::dram` to decide on `l2_misses`.
bool may_miss_l2(const Workload& work);

/// Whether barriers lie so close together that they must order a reduction or a scan.
bool reduces_through_shared_memory(const Workload& work);

/// Faults in how memory is accessed, in how often, and in how instructions are run.
std::vector<Suspect> find_access_suspects(const Workload& work);
std::vector<Suspect> find_reuse_suspects(const Workload& work);
std::vector<Suspect> find_execution_suspects(const Workload& work);

/// All of those three.
std::vector<Suspect> find_faults(const Workload& work);

/// What is left to blame if there is no such fault: latency, or the sheer number of instructions.
std::vector<Suspect> find_general_suspects(const Workload& work);

}  // namespace tuner::tracer
