#include "tracer/profile/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "platform/stored_json.hpp"
#include "tracer/model/timeline_json.hpp"
#include "tracer/profile/steady_state.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelTotal, kernel, size_varies, launches, microseconds,
                                   shortest_microseconds, longest_microseconds, origins)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramEnding, text, exit_status)

namespace {

constexpr int profile_version = 1;
constexpr std::size_t most_origins = 8;
/// A run in which nothing repeats is one long step.
constexpr std::size_t longest_order = 20'000;

double as_microseconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

/// In decoding, some kernels grow with each token. Returns for each of the timeline's kernels the
/// one whose row it shares, which `typical` launches.
std::vector<std::uint32_t> merge_rare_sizes(const Timeline& timeline, const SteadyState& steady,
                                            const ProgramStep& typical) {
  std::vector<std::size_t> steps_with(timeline.kernels.size());
  for (const ProgramStep& step : steady.steps) {
    std::set<std::uint32_t> launched;
    for (const Activity& each : step.activities) {
      if (each.is_launch() && launched.insert(each.kernel).second) ++steps_with[each.kernel];
    }
  }
  const auto is_rare = [&](std::uint32_t kernel) {
    return 2 * steps_with[kernel] < steady.steps.size();
  };
  std::map<std::string_view, std::uint32_t> by_name;
  for (const Activity& each : typical.activities) {
    if (!each.is_launch()) continue;
    const auto entry = by_name.try_emplace(timeline.kernels[each.kernel].name, each.kernel).first;
    if (is_rare(each.kernel)) entry->second = each.kernel;
  }
  std::vector<std::uint32_t> rows(timeline.kernels.size());
  for (std::uint32_t kernel = 0; kernel < rows.size(); ++kernel) {
    const auto found = by_name.find(timeline.kernels[kernel].name);
    rows[kernel] = is_rare(kernel) && found != by_name.end() ? found->second : kernel;
  }
  return rows;
}

std::map<SizedKernel, std::size_t> number_rows(const std::vector<KernelTotal>& kernels) {
  std::map<SizedKernel, std::size_t> numbers;
  for (const KernelTotal& each : kernels) numbers.try_emplace(each.kernel, numbers.size());
  return numbers;
}

}  // namespace

void Profile::add_times(const Timeline& timeline) {
  const SteadyState steady = find_steady_state(timeline);
  repeats = steady.repeats();
  steps = steady.steps.size();
  step_microseconds = steady.median_step_microseconds();
  if (!steady.pauses_ns.empty()) {
    notices.push_back(fmt::format(
        "steps with a pause are left out: {} of them, in which the GPU was idle for {:.3g} s",
        steady.pauses_ns.size(),
        as_microseconds(std::reduce(steady.pauses_ns.begin(), steady.pauses_ns.end())) / 1e6));
  }
  const ProgramStep& typical = steady.steps[steps / 2];
  const std::vector<std::uint32_t> rows = merge_rare_sizes(timeline, steady, typical);

  std::uint64_t left_out_ns = 0;
  for (const Activity& each : timeline.activities) {
    if (each.is_launch()) left_out_ns += each.duration_ns();
  }
  std::map<std::uint32_t, KernelTotal> totals;
  for (const ProgramStep& step : steady.steps) {
    steady_microseconds += as_microseconds(step.duration_ns);
    idle_microseconds += as_microseconds(step.duration_ns - step.busy_ns());
    for (const Activity& each : step.activities) {
      if (!each.is_launch()) {
        transfer_microseconds += as_microseconds(each.duration_ns());
        continue;
      }
      KernelTotal& total = totals[rows[each.kernel]];
      total.size_varies = total.size_varies || rows[each.kernel] != each.kernel;
      ++total.launches;
      total.microseconds += as_microseconds(each.duration_ns());
      left_out_ns -= each.duration_ns();
    }
  }
  left_out_microseconds = as_microseconds(left_out_ns);
  for (auto& [kernel, total] : totals) {
    total.kernel = timeline.kernels[kernel];
    kernels.push_back(total);
  }
  std::ranges::stable_sort(kernels, std::greater(), &KernelTotal::microseconds);
  const auto numbers = number_rows(kernels);
  for (const Activity& each : typical.activities) {
    if (!each.is_launch()) continue;
    const std::size_t row = numbers.at(timeline.kernels[rows[each.kernel]]);
    if (order.size() < longest_order) order.push_back(row);
    KernelTotal& total = kernels[row];
    const double microseconds = as_microseconds(each.duration_ns());
    if (total.longest_microseconds == 0 || microseconds < total.shortest_microseconds) {
      total.shortest_microseconds = microseconds;
    }
    total.longest_microseconds = std::max(total.longest_microseconds, microseconds);
  }
}

void Profile::add_log(const LaunchLog& log) {
  const auto numbers = number_rows(kernels);
  std::map<std::string, std::size_t> for_other_sizes;
  for (const auto& [kernel, row] : numbers) {
    if (kernels[row].size_varies) for_other_sizes[kernel.name] = row;
  }
  const auto find_row = [&](const SizedKernel& kernel) -> std::optional<std::size_t> {
    if (numbers.contains(kernel)) return numbers.at(kernel);
    if (for_other_sizes.contains(kernel.name)) return for_other_sizes.at(kernel.name);
    return std::nullopt;
  };
  std::vector<OriginCount> counts = log.origins;
  std::ranges::stable_sort(counts, std::greater(), &OriginCount::launches);
  for (const OriginCount& each : counts) {
    const auto row = find_row(each.kernel);
    if (!row) continue;
    std::vector<Origin>& origins = kernels[*row].origins;
    if (origins.size() < most_origins && std::ranges::count(origins, each.origin) == 0) {
      origins.push_back(each.origin);
    }
  }
  std::set<std::pair<std::size_t, std::size_t>> pairs;
  for (const auto& [earlier, later] : log.shared_buffers) {
    const auto first = find_row(earlier);
    const auto second = find_row(later);
    if (first && second) pairs.emplace(*first, *second);
  }
  shared_buffers.assign(pairs.begin(), pairs.end());
}

void to_json(Json& json, const Profile& value) {
  json["version"] = profile_version;
  TUNER_WRITE(command, started, gpu, driver, ending, gpus, notices, repeats, steps,
              step_microseconds, steady_microseconds, idle_microseconds, transfer_microseconds,
              left_out_microseconds, kernels, order, shared_buffers)
}

void from_json(const Json& json, Profile& value) {
  require_version(json, "profile", profile_version);
  TUNER_READ(command, started, gpu, driver, ending, gpus, notices, repeats, steps,
             step_microseconds, steady_microseconds, idle_microseconds, transfer_microseconds,
             left_out_microseconds, kernels, order, shared_buffers)
  const auto is_unknown = [&](std::size_t index) { return index >= value.kernels.size(); };
  if (std::ranges::any_of(value.order, is_unknown) ||
      std::ranges::count(value.kernels, 0U, &KernelTotal::launches) != 0 ||
      (value.steps == 0) != value.kernels.empty()) {
    throw InputError("the profile is damaged: its steps and its kernels do not agree");
  }
}

bool holds_profile(const Path& folder) { return is_there(folder / profile_file); }

Profile read_profile(const Path& folder) {
  return read_stored_json<Profile>(folder / profile_file);
}

void write_profile(const Path& folder, const Profile& profile) {
  write_file(folder / profile_file, dump(profile) + '\n');
}

}  // namespace tuner::tracer
