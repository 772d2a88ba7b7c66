#include "tracer/diagnose/memory_use.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "tracer/trace/footprint.hpp"
#include "tracer/trace/tracks.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t most_sms_searched = 8;

class Distances {
 public:
  void add(std::uint64_t from, std::uint64_t to) {
    ++counts_[static_cast<std::int64_t>(to - from)];
    ++total_;
  }

  std::optional<Stride> commonest() const {
    if (counts_.empty()) return std::nullopt;
    const auto [bytes, count] =
        *std::ranges::max_element(counts_, {}, [](const auto& entry) { return entry.second; });
    return Stride{bytes, count / total_};
  }

 private:
  std::map<std::int64_t, double> counts_;
  double total_ = 0;
};

struct Pattern {
  Direction direction = Direction::load;
  Distances across_lanes;
  Distances along_warp;
};

struct Touch {
  std::uint64_t sector;
  Cycle time;

  auto operator<=>(const Touch&) const = default;
};

void add_warp(const Track& track, std::map<std::uint32_t, Pattern>& patterns,
              std::vector<Touch>& loads) {
  std::map<std::uint32_t, std::uint64_t> last_addresses;
  for (const Access& access : track.warp->accesses) {
    if (access.addresses.empty()) continue;
    Pattern& pattern = patterns[access.offset];
    const std::uint64_t first = access.addresses.front();
    if (access.stride_bytes) {
      pattern.across_lanes.add(0, static_cast<std::uint64_t>(*access.stride_bytes));
    }
    // Each access has one vote, however its addresses are stored.
    if (access.addresses.size() > 1) {
      const std::size_t lane = access.step % (access.addresses.size() - 1);
      pattern.across_lanes.add(access.addresses[lane], access.addresses[lane + 1]);
    }
    const auto [last, is_first] = last_addresses.try_emplace(access.offset, first);
    if (!is_first) pattern.along_warp.add(std::exchange(last->second, first), first);
    if (pattern.direction == Direction::load && access.step != 0) {
      loads.push_back({first / sector_bytes, track.edges[access.step]});
    }
  }
}

std::vector<Traffic> find_traffic(const Trace& trace) {
  std::vector<Traffic> all;
  for (const Footprint& footprint : trace.footprints) {
    Traffic& traffic = all.emplace_back(Traffic{footprint});
    if (trace.block_sample) traffic.scale = trace.block_sample->scale;
    for (const AccessTotals& access : trace.accesses) {
      if (access.direction != footprint.direction) continue;
      traffic.bytes_asked += access.bytes;
      traffic.bytes_moved += access.sectors > 0 ? access.sectors * sector_bytes : access.bytes;
    }
  }
  return all;
}

}  // namespace

MemoryUse find_memory_use(const Trace& trace) {
  MemoryUse use;
  use.traffic = find_traffic(trace);
  std::map<std::uint32_t, Pattern> patterns;
  for (const AccessTotals& access : trace.accesses) {
    patterns[access.offset].direction = access.direction;
  }
  std::vector<Cycle> repeats;
  std::size_t load_count = 0;
  std::vector<std::uint32_t> sms = kept_sms(trace);
  sms.resize(std::min(sms.size(), most_sms_searched));
  for (const std::uint32_t sm : sms) {
    std::vector<Touch> loads;
    const SmTracks kept = tracks_on(trace, sm);
    for (const Track& track : kept.tracks) add_warp(track, patterns, loads);
    std::ranges::sort(loads);
    load_count += loads.size();
    for (std::size_t next = 1; next < loads.size(); ++next) {
      if (loads[next].sector == loads[next - 1].sector) {
        repeats.push_back(loads[next].time - loads[next - 1].time);
      }
    }
  }
  for (const AccessTotals& access : trace.accesses) {
    const Pattern& pattern = patterns[access.offset];
    use.orders.push_back(
        {&access, pattern.across_lanes.commonest(), pattern.along_warp.commonest()});
  }
  if (repeats.empty()) return use;
  use.repeated_on_sm_share = static_cast<double>(repeats.size()) / static_cast<double>(load_count);
  use.median_repeat_cycles = static_cast<std::uint64_t>(median_of(repeats));
  return use;
}

}  // namespace tuner::tracer
