#include "cli/output/kernel_listing.hpp"

#include <fmt/core.h>

#include "tracer/amd/isa/target.hpp"

namespace tuner::cli {

using namespace tracer;

Json KernelListing::describe(const KernelInfo& kernel) {
  text_ += fmt::format("{}: {}, {} instructions, {} registers\n", kernel.name, kernel.target,
                       kernel.instructions, kernel.registers);
  if (kernel.sm_version == 0) document_["notice"] = amd::never_run_notice;
  return {{"name", kernel.name},
          {"target", kernel.target},
          {"sm_version", kernel.sm_version},
          {"instructions", kernel.instructions},
          {"registers", kernel.registers}};
}

void KernelListing::refuse(const KernelInfo& kernel, const Refusal& refusal) {
  Json entry = describe(kernel);
  entry["reason"] = refusal.reason;
  document_["refused"].push_back(std::move(entry));
  text_ += fmt::format("  cannot be traced: {}\n", refusal.reason);
}

Json& KernelListing::add(const KernelInfo& kernel, const ProbedBinary& probed) {
  const std::size_t sites = probed.table.site_offsets.size();
  const auto [before, after] = probed.resident_warps;
  Json entry = describe(kernel);
  entry.update({{"sites", sites},
                {"sites_dropped", probed.sites_dropped},
                {"registers_added", probed.registers_added},
                {"occupancy_lost_percent", probed.resident_warps.lost_percent()},
                {"preserved_percent", probed.preserved_percent}});
  text_ += fmt::format("  {} sites, {:.1f}% of instructions unchanged, {} registers added\n", sites,
                       probed.preserved_percent, probed.registers_added);
  if (after < before) {
    text_ += fmt::format("  an SM's registers now hold {} warps, not {}\n", after, before);
  }
  if (probed.sites_dropped > 0) {
    text_ += fmt::format("  {} sites dropped for lack of a register\n", probed.sites_dropped);
  }
  return document_["kernels"].emplace_back(std::move(entry));
}

ExitCode KernelListing::print(const Console& console) const {
  const std::string notice =
      document_.contains("notice") ? fmt::format("Note: {}.\n", amd::never_run_notice) : "";
  console.result(text_.empty() ? "No compiled kernel was found.\n" : text_ + notice, document_);
  return any_spliced() ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace tuner::cli
