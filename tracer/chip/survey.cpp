#include "tracer/chip/survey.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <random>

#include "platform/json.hpp"
#include "platform/medians.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SmTimings, id, memory, atomic, l2)
TUNER_VERSIONED_JSON(Survey, "survey", 1, gpu, card, clusters, line_offsets, sms)

namespace {

constexpr std::uint32_t line_bytes = 128;
constexpr std::uint32_t pages = 4;
constexpr std::uint32_t lines_in_page = 48;

/// The SMs in a TPC. Some TPCs never join a larger cluster, which leaves their GPC unknown.
constexpr std::size_t sms_in_pair = 2;
/// The least far-to-near latency ratio that shows two partitions. Latencies vary less within one.
constexpr double least_far_ratio = 1.3;
/// An SM is assigned to a partition if this share of its lines is fast or slow as expected there.
constexpr double least_agreement = 0.9;

void find_gpcs(const Survey& survey, Chip& chip) {
  std::vector<std::set<std::uint32_t>> joined;
  for (std::set<std::uint32_t> sms : survey.clusters) {
    std::erase_if(joined, [&](const std::set<std::uint32_t>& other) {
      if (std::ranges::find_first_of(sms, other) == sms.end()) return false;
      sms.insert(other.begin(), other.end());
      return true;
    });
    joined.push_back(std::move(sms));
  }
  std::erase_if(joined, [](const auto& sms) { return sms.size() <= sms_in_pair; });
  std::ranges::sort(joined);
  for (SmPlace& sm : chip.sms) {
    for (std::uint32_t group = 0; group < joined.size(); ++group) {
      if (joined[group].contains(sm.id)) sm.group = group;
    }
  }
}

/// For each line, whether it is among those that are slow for this SM.
std::vector<bool> slow_lines(const SmTimings& sm) {
  std::vector<std::uint32_t> sorted = sm.atomic;
  std::ranges::sort(sorted);
  const std::size_t tenth = sorted.size() / 10;
  const std::uint32_t middle =
      std::midpoint(sorted.at(tenth), sorted.at(sorted.size() - 1 - tenth));
  std::vector<bool> slow;
  slow.reserve(sorted.size());
  for (const std::uint32_t cycles : sm.atomic) slow.push_back(cycles > middle);
  return slow;
}

double agreement(const std::vector<bool>& one, const std::vector<bool>& other) {
  double same = 0;
  for (std::size_t line = 0; line < one.size(); ++line) same += one[line] == other.at(line) ? 1 : 0;
  return same / static_cast<double>(one.size());
}

/// For each line, whether partition 1 holds it. All SMs vote, so one bad reading does no harm.
std::vector<bool> find_homes(const Survey& survey) {
  const std::vector<bool> first = slow_lines(survey.sms.front());
  std::vector<std::size_t> votes(first.size());
  for (const SmTimings& sm : survey.sms) {
    const std::vector<bool> slow = slow_lines(sm);
    const bool is_beside_first = agreement(slow, first) > 0.5;
    for (std::size_t line = 0; line < votes.size(); ++line) {
      votes[line] += slow[line] == is_beside_first ? 1U : 0U;
    }
  }
  std::vector<bool> homes;
  homes.reserve(votes.size());
  for (const std::size_t count : votes) homes.push_back(2 * count > survey.sms.size());
  return homes;
}

Latency find_latency(const Survey& survey, const Chip& chip, const std::vector<bool>& homes,
                     std::vector<std::uint32_t> SmTimings::* access) {
  std::vector<std::int64_t> near;
  std::vector<std::int64_t> far;
  const bool has_halves =
      std::ranges::any_of(chip.sms, [](const SmPlace& sm) { return sm.partition.has_value(); });
  for (std::size_t at = 0; at < survey.sms.size(); ++at) {
    const std::optional<std::uint32_t> partition = chip.sms[at].partition;
    if (has_halves && !partition) continue;
    for (std::size_t line = 0; line < homes.size(); ++line) {
      const bool is_far = has_halves && (partition == 1U) != homes[line];
      (is_far ? far : near).push_back((survey.sms[at].*access).at(line));
    }
  }
  Latency latency{static_cast<std::uint32_t>(median_of(near))};
  if (!far.empty()) latency.far_cycles = static_cast<std::uint32_t>(median_of(far));
  return latency;
}

void find_partitions(const Survey& survey, const std::vector<bool>& homes, Chip& chip) {
  for (std::size_t at = 0; at < survey.sms.size(); ++at) {
    const double share = agreement(slow_lines(survey.sms[at]), homes);
    if (share >= least_agreement) chip.sms[at].partition = 0;
    if (share <= 1 - least_agreement) chip.sms[at].partition = 1;
  }
  const Latency atomic = find_latency(survey, chip, homes, &SmTimings::atomic);
  const auto has = [&](std::uint32_t partition) {
    return std::ranges::count(chip.sms, std::optional(partition), &SmPlace::partition) != 0;
  };
  if (has(0) && has(1) && atomic.far_cycles.value_or(0) >= least_far_ratio * atomic.near_cycles) {
    return;
  }
  for (SmPlace& sm : chip.sms) sm.partition.reset();
}

/// Returns nothing unless the mask predicts the partition of every surveyed line.
std::optional<std::uint32_t> find_mask(const std::vector<std::uint32_t>& offsets,
                                       const std::vector<bool>& homes) {
  std::map<std::uint32_t, bool> home_of;
  for (std::size_t line = 0; line < offsets.size(); ++line) home_of[offsets[line]] = homes.at(line);
  std::uint32_t mask = 0;
  for (std::uint32_t bit = line_bytes; bit < Chip::page_bytes; bit *= 2) {
    if (home_of.at(bit) != home_of.at(0)) mask |= bit;
  }
  for (const auto& [offset, home] : home_of) {
    const bool is_flipped = std::popcount(offset & mask) % 2 != 0;
    if (home != (home_of.at(offset - offset % Chip::page_bytes) != is_flipped)) return std::nullopt;
  }
  return mask;
}

}  // namespace

std::vector<std::uint32_t> lines_to_survey() {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every survey must use the same lines.
  std::minstd_rand random(1);
  std::vector<std::uint32_t> offsets;
  for (std::uint32_t page = 0; page < pages; ++page) {
    std::set<std::uint32_t> lines{0};
    for (std::uint32_t bit = line_bytes; bit < Chip::page_bytes; bit *= 2) lines.insert(bit);
    // The last line is left for warming the TLB.
    while (lines.size() < lines_in_page) {
      lines.insert(static_cast<std::uint32_t>(random()) % (Chip::page_bytes / line_bytes - 1) *
                   line_bytes);
    }
    for (const std::uint32_t line : lines) offsets.push_back(page * Chip::page_bytes + line);
  }
  return offsets;
}

Chip map_chip(const Survey& survey) {
  Chip chip{survey.gpu, survey.card, {}};
  for (const SmTimings& sm : survey.sms) chip.sms.push_back({sm.id});
  find_gpcs(survey, chip);
  if (survey.sms.empty()) return chip;
  const std::vector<bool> homes = find_homes(survey);
  find_partitions(survey, homes, chip);
  chip.atomic = find_latency(survey, chip, homes, &SmTimings::atomic);
  chip.l2 = find_latency(survey, chip, homes, &SmTimings::l2);
  chip.memory = find_latency(survey, chip, homes, &SmTimings::memory);
  if (chip.atomic.far_cycles) chip.partition_mask = find_mask(survey.line_offsets, homes);
  return chip;
}

}  // namespace tuner::tracer
