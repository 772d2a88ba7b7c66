#include <fmt/core.h>

#include "cli/commands.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/json.hpp"
#include "tracer/isa/nvidia/decoder.hpp"
#include "tracer/splice/plan.hpp"

namespace tuner::cli {
namespace {

tracer::Cubin read_cubin(const std::string& binary) {
  Bytes bytes = read_file(binary);
  try {
    return tracer::Cubin(std::move(bytes));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", binary, error.what()));
  }
}

}  // namespace

ExitCode inspect(const std::string& binary, const Console& console) {
  const tracer::Cubin cubin = read_cubin(binary);
  const tracer::CodeByKernel decoded = decode(cubin, harness::require_cuda_tool("nvdisasm"));
  std::string text;
  Json document{
      {"sm_version", cubin.sm_version()}, {"kernels", Json::array()}, {"refused", Json::array()}};
  for (const tracer::Kernel& kernel : cubin.kernels()) {
    const tracer::Code& code = decoded.at(kernel.name);
    text += fmt::format("{}: sm_{}, {} instructions, {} registers\n", kernel.name,
                        cubin.sm_version(), code.size(), kernel.register_count);
    const auto planned = plan_splice(cubin, kernel, code);
    if (const auto* refusal = std::get_if<tracer::Refusal>(&planned)) {
      text += fmt::format("  cannot be traced: {}\n", refusal->reason);
      document["refused"].push_back({{"name", kernel.name}, {"reason", refusal->reason}});
      continue;
    }
    const tracer::ProbeTable& table = std::get<tracer::SplicePlan>(planned).table;
    Json entry{{"name", kernel.name},
               {"instructions", code.size()},
               {"registers", kernel.register_count},
               {"sites", table.site_offsets.size()},
               {"phases", Json::array()}};
    for (const tracer::Phase& phase : table.phases) {
      const std::uint32_t from = table.site_offsets[phase.from_site];
      const std::uint32_t to = table.site_offsets[phase.to_site];
      text += fmt::format("  {:#06x}-{:#06x}  {}\n", from, to, phase.name);
      entry["phases"].push_back(
          {{"name", phase.name}, {"kind", phase.kind}, {"from_offset", from}, {"to_offset", to}});
    }
    document["kernels"].push_back(entry);
  }
  console.result(text, document);
  return document["kernels"].empty() ? ExitCode::answer_is_no : ExitCode::done;
}

}  // namespace tuner::cli
