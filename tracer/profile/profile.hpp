// What `tuner profile` stores beside its traces. docs/reference/formats.md has the JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "platform/files.hpp"
#include "tracer/model/timeline.hpp"

namespace tuner::tracer {

/// Launches and times are summed over the steady state.
struct KernelTotal {
  SizedKernel kernel;
  bool size_varies = false;  ///< It stands for all the kernel's sizes that most steps lack.
  std::uint64_t launches = 0;
  double microseconds = 0;
  /// Of its launches in a typical step. A persistent kernel has one size for any amount of work.
  double shortest_microseconds = 0;
  double longest_microseconds = 0;
  std::vector<Origin> origins{};  ///< The most frequent comes first.
};

struct ProgramEnding {
  std::string text;                ///< "exited with status 0".
  std::optional<int> exit_status;  ///< Unset if a signal ended it.

  bool succeeded() const { return exit_status == 0; }
};

struct Profile {
  std::string command;
  std::string started;
  std::string gpu;
  std::string driver;
  ProgramEnding ending;
  std::size_t gpus = 0;
  std::vector<std::string> notices{};

  bool repeats = false;
  std::size_t steps = 0;
  double step_microseconds = 0;  ///< The median.
  double steady_microseconds = 0;
  double idle_microseconds = 0;
  double transfer_microseconds = 0;
  double left_out_microseconds = 0;    ///< Of the kernels outside the steady state.
  std::vector<KernelTotal> kernels{};  ///< The most time comes first.
  std::vector<std::size_t> order{};    ///< The launches of one step, as indices into `kernels`.
  /// Pairs of those indices. See `SharedBuffer`.
  std::vector<std::pair<std::size_t, std::size_t>> shared_buffers{};

  double idle_share() const { return steps > 0 ? idle_microseconds / steady_microseconds : 0; }

  /// Fills in the steady state and its kernels.
  void add_times(const Timeline& timeline);
  void add_log(const LaunchLog& log);
};

void to_json(nlohmann::json& json, const Profile& value);
/// Throws InputError if the profile is inconsistent, or from a later release.
void from_json(const nlohmann::json& json, Profile& value);

constexpr const char* profile_file = "profile.json";
constexpr const char* profile_traces_folder = "traces";

bool holds_profile(const Path& folder);
Profile read_profile(const Path& folder);
void write_profile(const Path& folder, const Profile& profile);

}  // namespace tuner::tracer
