#include <fmt/format.h>

#include <algorithm>

#include "cli/binary_options.hpp"
#include "cli/output/kernel_listing.hpp"
#include "tracer/model/roles.hpp"

namespace tuner::cli {
namespace {

using namespace tracer;

void add_phases(const ProbeTable& table, KernelListing& listing, Json& entry) {
  entry["phases"] = Json::array();
  const std::vector<std::set<Role>> roles = find_roles(table.phases);
  for (std::size_t index = 0; const Phase& phase : table.phases) {
    std::vector<std::string> role_names;
    for (const Role role : roles[index++]) role_names.push_back(name_of(role));
    const std::uint32_t from = table.site_offsets[phase.from_site];
    const std::uint32_t to = table.site_offsets[phase.to_site];
    listing.add_text(fmt::format("  {:#06x}-{:#06x}  {:<18}  {}\n", from, to,
                                 fmt::format("{}", fmt::join(role_names, ", ")), phase.name));
    entry["phases"].push_back({{"name", phase.name},
                               {"kind", phase.kind},
                               {"roles", role_names},
                               {"from_offset", from},
                               {"to_offset", to}});
  }
  if (std::ranges::any_of(table.phases,
                          [](const Phase& phase) { return phase.tensor_memory.issues_mma; })) {
    listing.add_text(fmt::format("  note: {}\n", tensor_memory_notice));
    entry["notice"] = tensor_memory_notice;
  }
}

}  // namespace

ExitCode inspect(const BinaryOptions& options, const Console& console) {
  const SpliceOptions probes = splice_options(options.probes);
  KernelListing listing;
  for_each_binary(options, [&](const DeviceBinary& binary) {
    const Backends backends = prepare_backends(binary);
    for (const KernelInfo& kernel : binary.kernels) {
      const auto result = backends.of(binary.bytes)
                              .splice(binary.bytes, binary.bytes, kernel.name,
                                      placeholder_rings(probes.kind, kernel.lanes), probes);
      if (const auto* probed = std::get_if<ProbedBinary>(&result)) {
        add_phases(probed->table, listing, listing.add(kernel, *probed));
      } else {
        listing.refuse(kernel, std::get<Refusal>(result));
      }
    }
  });
  return listing.print(console);
}

}  // namespace tuner::cli
