#include <fmt/core.h>

#include "cli/kernel_listing.hpp"

namespace tuner::cli {
namespace {

using namespace tracer;

void add_phases(const ProbeTable& table, KernelListing& listing, Json& entry) {
  entry["phases"] = Json::array();
  for (const Phase& phase : table.phases) {
    const std::uint32_t from = table.site_offsets[phase.from_site];
    const std::uint32_t to = table.site_offsets[phase.to_site];
    listing.add_text(fmt::format("  {:#06x}-{:#06x}  {}\n", from, to, phase.name));
    entry["phases"].push_back(
        {{"name", phase.name}, {"kind", phase.kind}, {"from_offset", from}, {"to_offset", to}});
  }
}

}  // namespace

ExitCode inspect(const BinaryOptions& options, const Console& console) {
  const SpliceOptions probes = splice_options(options.probes);
  KernelListing listing;
  for_each_binary(options, [&](const std::unique_ptr<DeviceBinary>& binary) {
    for (const FoundKernel& kernel : binary->kernels()) {
      const auto result = binary->splice(binary->bytes(), kernel.name, probes);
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
