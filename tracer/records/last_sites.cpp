#include "tracer/records/last_sites.hpp"

#include <map>
#include <set>

namespace tuner::tracer {
namespace {

std::string phases_from(const ProbeTable& table, std::uint32_t site) {
  std::set<std::string> names;
  for (const Phase& phase : table.phases) {
    if (phase.from_site == site) names.insert(phase.name);
  }
  std::string joined;
  for (const std::string& name : names) joined += (joined.empty() ? "" : " or ") + name;
  return joined.empty() ? "no way on" : joined;
}

}  // namespace

LastSites diagnose(const ProbeTable& table, Words rings) {
  LastSites diagnosis;
  std::map<std::uint32_t, std::vector<std::uint32_t>> warps_by_site;
  for (std::uint32_t warp = 0; warp < rings.size() / lanes_in_warp; ++warp) {
    bool started = false;
    bool running = false;
    for (const std::uint32_t word :
         rings.subspan(std::size_t{warp} * lanes_in_warp, lanes_in_warp)) {
      const std::uint32_t tag = word >> diagnostic_tag_shift;
      if (tag == 0 || tag > table.records.size()) continue;
      started = true;
      if (table.records[tag - 1].exits) continue;
      running = true;
      std::vector<std::uint32_t>& warps = warps_by_site[table.records[tag - 1].site];
      if (warps.empty() || warps.back() != warp) warps.push_back(warp);
    }
    if (!running) ++(started ? diagnosis.warps_exited : diagnosis.warps_not_started);
  }
  for (auto& [site, warps] : warps_by_site) {
    diagnosis.stops.push_back(
        {table.site_offsets[site], phases_from(table, site), std::move(warps)});
  }
  return diagnosis;
}

}  // namespace tuner::tracer
